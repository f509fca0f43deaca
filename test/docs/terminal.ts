/** Does with a page's code blocks what a reader does. CONTRIBUTING.md lists the kinds of block. */
import { appendFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { onCleanup } from '../support/cleanup.js';
import { connectStdio, type Mcp } from '../support/mcp.js';
import { launch, type Env, type Running } from '../support/processes.js';
import { writeFiles } from '../support/project.js';
import { until } from '../support/until.js';
import { missingLine, type Block } from './pages.js';

/** A reader types these a moment after the last command, and they change nothing, so they are repeated until they agree. */
const ONLY_READS = /^((cat|steptrail (diagnose|health|schedule list))\b.*\n)+$|^curl \S+ \S+\/workflow_run_wait /;
const PATIENCE = 200_000;
export const NEW_FOLDER = /^mkdir (\S+) && cd \1\n/;

export class Terminal {
  /** The client that the page's MCP configuration gives. */
  mcp?: Mcp;
  private background?: Running;

  /** @param replacements What differs on the test's machine, such as each port. */
  constructor(
    public dir: string,
    private readonly env: Env,
    private readonly replacements: Record<string, string>,
  ) {}

  async follow(blocks: Block[]) {
    for (const block of blocks) {
      const [text, prints] = [this.localize(block.text), this.localize(block.prints ?? '')];
      if (block.path) this.save(block);
      else if (block.info === 'sh') await this.run(text, prints, 0);
      else if (block.info === 'sh fails') await this.run(text, prints, 1);
      else if (block.info === 'sh background') await this.start(text, prints);
      else if (block.info === 'text background') await this.waitForBackground(text);
      else if (block.info === 'json mcp') await this.connect(text);
      else if (block.info !== 'sh skip') throw new Error(`Nothing checks this \`${block.info}\` block:\n${text}`);
    }
  }

  /** Settings are added to those of other pages. Any other file is replaced, in one move since `dev` may be reading it. */
  save({ path, text }: Block) {
    if (path === 'steptrail.yaml') return appendFileSync(join(this.dir, path), this.localize(text));
    writeFiles(this.dir, { [`${path}.new`]: this.localize(text) });
    renameSync(join(this.dir, `${path}.new`), join(this.dir, path!));
  }

  private localize(text: string) {
    return text.replace(new RegExp(Object.keys(this.replacements).join('|'), 'g'), (found) => this.replacements[found]);
  }

  private shell(script: string) {
    return launch('bash', ['-ec', `exec 2>&1\n${script}`], { cwd: this.dir, env: this.env });
  }

  private async run(script: string, prints: string, exitCode: number) {
    const attempt = async () => {
      const running = this.shell(script);
      const code = await running.exited;
      if (process.env.GUIDE_LOG) appendFileSync(process.env.GUIDE_LOG, `$ ${script}${running.output}\n\n`);
      if (code !== exitCode) throw new Error(`${script}exited with ${code}:\n${running.output}`);
      return assertPrinted(prints, running.output);
    };
    await (ONLY_READS.test(script) ? until(attempt, PATIENCE) : attempt());
    this.dir = join(this.dir, NEW_FOLDER.exec(script)?.[1] ?? '');
  }

  private async start(command: string, prints: string) {
    this.background = this.shell(`exec ${command}`);
    const running = this.background;
    onCleanup(() => running.kill('SIGTERM'));
    await this.waitForBackground(prints);
  }

  private async waitForBackground(prints: string) {
    const running = this.background!;
    await until(() => running.child.exitCode !== null || assertPrinted(prints, running.output), PATIENCE);
    if (process.env.GUIDE_LOG) appendFileSync(process.env.GUIDE_LOG, `$ BG\n${running.output}\n\n`);
    if (running.child.exitCode !== null) throw new Error(`It should have stayed up:\n${running.output}`);
  }

  private async connect(configuration: string) {
    const { command, args, env } = JSON.parse(configuration).mcpServers.steptrail;
    expect([command, args[0]]).toEqual(['steptrail', 'mcp']);
    // A client starts its servers in any folder, so the page's own settings must be enough.
    this.mcp = await connectStdio(process.env.TEST_SCRATCH!, { ...this.env, ...env }, args.slice(1));
  }
}

function assertPrinted(stated: string, output: string) {
  const missing = missingLine(stated, output);
  if (missing !== undefined) throw new Error(`The page says:\n${missing}\nbut the output is:\n${output}`);
  return true;
}
