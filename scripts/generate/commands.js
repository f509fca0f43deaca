// The commands and their options, from the program that the binary runs.
import { program } from '../../dist/cli/program.js';
import { code, table } from './markdown.js';

const nameOf = (command) =>
  command.parent === program ? command.name() : `${command.parent.name()} ${command.name()}`;

function usageOf(command) {
  const operands = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? '...' : '');
    return argument.required ? `<${name}>` : `[${name}]`;
  });
  return [nameOf(command), ...operands].join(' ');
}

function optionTable(options) {
  const rows = options.map(({ flags, description, defaultValue, mandatory }) => [
    code(flags),
    description +
      (defaultValue === undefined ? '' : ` (default: ${code(defaultValue)})`) +
      (mandatory ? ' (required)' : ''),
  ]);
  return table(['Option', 'Meaning'], rows);
}

/** Most commands take --json, so the list of commands has a column for it. */
const isJson = (option) => option.long === '--json';
const ownOptions = (command) => command.options.filter((option) => !isJson(option));

function listRow(command) {
  const usage = code(usageOf(command));
  return [
    ownOptions(command).length > 0 ? `[${usage}](#steptrail-${nameOf(command).replace(' ', '-')})` : usage,
    command.description(),
    command.options.some(isJson) ? 'yes' : '',
  ];
}

const commands = program.commands.flatMap((command) => (command.commands.length > 0 ? command.commands : command));

export const COMMANDS = {
  commands: table(['Command', 'Does', '`--json`'], commands.map(listRow)),
  'global options': optionTable(program.options.filter((option) => option.long !== '--version')),
  options: commands
    .filter((command) => ownOptions(command).length > 0)
    .map((command) => `### steptrail ${nameOf(command)}\n\n${optionTable(ownOptions(command))}`)
    .join('\n\n'),
};
