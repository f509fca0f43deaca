import { readFile } from 'node:fs/promises';
import { packageFile } from '../../project/package.js';
import { protocolError, RESOURCE_NOT_FOUND } from './protocol-error.js';
import { RUN_APP } from './run-app.js';

const LANGUAGE_PAGES = ['language', 'actions', 'expressions', 'secrets', 'limits'];

/** A client cannot follow a link from one page to another, so it gets them as one text. */
async function readLanguageReference(): Promise<string> {
  const pages = LANGUAGE_PAGES.map((page) => readFile(packageFile(`docs/reference/${page}.md`), 'utf8'));
  return (await Promise.all(pages)).join('\n');
}

const RESOURCES = [
  {
    uri: 'steptrail://docs/language',
    name: 'language',
    title: 'The workflow language',
    description: 'How to write a YAML flow: every key, action, expression and limit.',
    mimeType: 'text/markdown',
    read: readLanguageReference,
  },
  {
    uri: 'steptrail://flow.schema.json',
    name: 'flow-schema',
    title: 'The JSON Schema of a flow',
    description: 'For checking a definition in an editor.',
    mimeType: 'application/schema+json',
    read: () => readFile(packageFile('flow.schema.json'), 'utf8'),
  },
  RUN_APP,
];

type ListedResource = Omit<(typeof RESOURCES)[number], 'read'>;
type ResourceContents = Record<'uri' | 'mimeType' | 'text', string>;

export function listResources(): { resources: ListedResource[] } {
  return {
    resources: RESOURCES.map(({ uri, name, title, description, mimeType }) => ({
      uri,
      name,
      title,
      description,
      mimeType,
    })),
  };
}

export async function readResource(uri: string): Promise<{ contents: ResourceContents[] }> {
  const resource = RESOURCES.find((candidate) => candidate.uri === uri);
  if (!resource)
    throw protocolError(
      RESOURCE_NOT_FOUND,
      `There is no such resource. There are: ${RESOURCES.map((known) => known.uri).join(', ')}.`,
      { uri },
    );
  return { contents: [{ uri, mimeType: resource.mimeType, text: await resource.read() }] };
}
