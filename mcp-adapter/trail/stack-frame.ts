/** Finds where the application's own code was when it threw, in each SDK's style of stack trace. */

interface StackStyle {
  readonly frame: RegExp;
  /** Tested on the whole frame: the SDK, the runtime and installed libraries. */
  readonly library: RegExp;
  readonly isInnermostLast?: true;
}

const STYLES: readonly StackStyle[] = [
  // Python
  {
    frame: /^ *File "(?<file>[^"\n]+)", line (?<line>\d+), in (?<name>.+)$/gm,
    library: /(site|dist)-packages|[/\\]lib[/\\]python\d|\\Lib\\|"<frozen /,
    isInnermostLast: true,
  },
  // Go
  {
    frame: /^(?<name>\S+)\([^()\n]*\)\n\t(?<file>.+\.go):(?<line>\d+)/gm,
    library:
      /^(go\.temporal\.io|panic|runtime|reflect|sync|internal|net|os|io|fmt|time|sort|slices|maps|strings|strconv|encoding|database|log|math|regexp|bytes|bufio|context|crypto|text)[./(]|\/pkg\/mod\/|\/vendor\/|@v\d/,
  },
  // Java, whose SDK leaves out the `at`
  {
    frame: /^[ \t]*(?:at )?(?:[\w.@-]*\/){0,2}(?<name>[\w$.<>]+)\((?<file>[\w$]+\.(?:java|kt|scala)):(?<line>\d+)\)/gm,
    library:
      /(^|[\s/])(javax?|jakarta|jdk|sun|kotlinx?|scala|okhttp3|io\.(temporal|grpc|netty)|org\.(apache|springframework|hibernate|postgresql)|com\.(google|fasterxml|sun))\./,
  },
  // TypeScript
  {
    frame: /^ +at (?:async )?(?:(?<name>[^(\n]+) \()?(?<file>[^\n]+?):(?<line>\d+):\d+\)?$/gm,
    library: /node_modules|[ (]node:|@temporalio|evalmachine/,
  },
];

/** A stack can be as long as a payload, so only its innermost end is searched. */
const MAX_LENGTH = 16_000;

/** As in `charge (billing/activities.py:12)`. Undefined if every frame is a library's, or the style is unknown. */
export function ownFrameOf(stack: string): string | undefined {
  for (const { frame, library, isInnermostLast } of STYLES) {
    const frames = isInnermostLast
      ? [...stack.slice(-MAX_LENGTH).matchAll(frame)].reverse()
      : [...stack.slice(0, MAX_LENGTH).matchAll(frame)];
    const { name, file, line = '' } = frames.find(([text]) => !library.test(text))?.groups ?? {};
    if (file === undefined) continue;
    const place = `${file.split(/[/\\]/).slice(-2).join('/')}:${line}`;
    return name === undefined ? place : `${name} (${place})`;
  }
  return undefined;
}
