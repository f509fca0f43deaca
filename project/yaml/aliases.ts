import { isAlias, isMap, isNode, isScalar, isSeq, type Document, type Node } from 'yaml';
import { LIMITS } from '../../core/limits.js';

export const TOO_DEEP = `The file nests deeper than the limit of ${LIMITS.valueLevels} levels.`;
export const TOO_LARGE = `over the limit of ${LIMITS.definitionBytes / 1024} KB`;

export class AliasError extends Error {
  constructor(
    readonly node: Node,
    message: string,
  ) {
    super(message);
  }
}

interface Measured {
  readonly node: unknown;
  readonly size: number;
  readonly levels: number;
}

/**
 * Puts each alias's target in its place, and throws if the document would then be too large or too deep.
 * The library's own guard takes exponential time on aliases of empty lists, and its look-up is quadratic.
 */
export function inlineAliases(document: Document): void {
  /** Null while the anchor's own content is being read. */
  const anchors = new Map<string, Measured | null>();

  function measure(node: unknown): Measured {
    if (!isNode(node)) return { node, size: 0, levels: 0 };
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (target) return target;
      throw new AliasError(
        node,
        target === null
          ? `The alias *${node.source} is inside its own anchor, so it would never end.`
          : `YAML reads *${node.source} as an alias, and no &${node.source} comes before it. If it is text, put it in quotes.`,
      );
    }
    if (node.anchor) anchors.set(node.anchor, null);
    let size = 1 + (isScalar(node) && typeof node.value === 'string' ? node.value.length : 0);
    let levels = 0;
    const inline = (child: unknown): unknown => {
      const inner = measure(child);
      size += inner.size;
      levels = Math.max(levels, inner.levels + 1);
      return inner.node;
    };
    if (isSeq(node)) node.items = node.items.map(inline);
    if (isMap(node)) for (const pair of node.items) [pair.key, pair.value] = [inline(pair.key), inline(pair.value)];
    if (size > LIMITS.definitionBytes) throw new AliasError(node, `The file's aliases expand it ${TOO_LARGE}.`);
    if (levels > LIMITS.valueLevels) throw new AliasError(node, TOO_DEEP);
    const measured = { node, size, levels };
    if (node.anchor) anchors.set(node.anchor, measured);
    return measured;
  }

  measure(document.contents);
}
