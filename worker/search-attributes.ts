import type { Connection } from '@temporalio/client';
import proto from '@temporalio/proto';
import type { Logger } from 'pino';
import { messageOf } from '../core/json.js';
import {
  LABELS_ATTRIBUTE,
  PROJECT_ATTRIBUTE,
  registerCommand,
  SEARCH_ATTRIBUTES,
  STYLE_ATTRIBUTE,
  type SearchAttributeName,
} from '../core/names.js';

const { IndexedValueType } = proto.temporal.api.enums.v1;
const TYPES = {
  Keyword: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
  KeywordList: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD_LIST,
};

/** Each is registered by itself, since a namespace may have room for more attributes of one type and not of the other. */
const FEATURES: readonly { readonly feature: string; readonly names: readonly SearchAttributeName[] }[] = [
  { feature: 'projectId and styleId', names: [PROJECT_ATTRIBUTE, STYLE_ATTRIBUTE] },
  { feature: 'labels', names: [LABELS_ATTRIBUTE] },
];

async function register(
  { operatorService }: Connection,
  namespace: string,
  wanted: readonly SearchAttributeName[],
): Promise<void> {
  const missing = async (): Promise<SearchAttributeName[]> => {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    return wanted.filter((name) => !(name in customAttributes));
  };
  const names = await missing();
  if (names.length === 0) return;
  const searchAttributes = Object.fromEntries(names.map((name) => [name, TYPES[SEARCH_ATTRIBUTES[name]]]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(async (error: unknown) => {
    // Another worker may have been quicker.
    if ((await missing()).length > 0) throw error;
  });
}

/**
 * Registers the attributes that jobs and labels need. If the server does not allow that, only those features are lost.
 */
export async function registerSearchAttributes(connection: Connection, namespace: string, log: Logger): Promise<void> {
  const deadline = Date.now() + 15_000;
  for (const { feature, names } of FEATURES) {
    try {
      await connection.withDeadline(deadline, () => register(connection, namespace, names));
    } catch (error) {
      log.warn(
        `Search attributes cannot be registered (${messageOf(error)}). Unless they exist, ${feature} will not work. Everything else will. To add them, run: ${registerCommand(namespace, names)}`,
      );
    }
  }
}
