/**
 * The inputs of the built-in actions. They are kept here so that a definition can be checked without loading the
 * actions.
 */
import { z } from 'zod';

/** Sent as text. A bigint is what `jsonNumber()` gave. */
const scalar = z.preprocess(
  (value) => (typeof value === 'bigint' ? String(value) : value),
  z.union([z.string(), z.number(), z.boolean()]),
);
const encoding = z.enum(['utf8', 'base64']).optional();
const filePath = z.string().min(1).describe('Relative to `files.root`.');

const attachment = z
  .strictObject({
    field: z.string().min(1).describe("The form field's name."),
    path: z.string().min(1).optional().describe('A file under `files.root`.'),
    content: z.string().optional().describe('The content, in place of `path`.'),
    encoding: encoding.describe('With `base64`, `content` is base64 text.'),
    filename: z.string().min(1).optional().describe("Default the file's name, or else the field's."),
    contentType: z.string().min(1).optional().describe("Default the type for the file name's extension."),
  })
  .refine(({ path, content }) => (path === undefined) !== (content === undefined), 'needs either `path` or `content`.');

export const ACTION_INPUTS = {
  http: z.strictObject({
    connection: z
      .string()
      .optional()
      .describe('An entry of `connections`, whose address and credentials are used. `url` may then be a path.'),
    url: z.string().describe('The address to call.'),
    method: z
      .string()
      .regex(/^[A-Za-z]+$/, 'must be an HTTP method, such as GET')
      .optional()
      .describe('Default GET, or POST with a `body`.'),
    headers: z.record(z.string(), scalar.nullable()).optional().describe('A null value is left out.'),
    query: z
      .record(z.string(), z.union([scalar.nullable(), z.array(scalar.nullable())]))
      .optional()
      .describe('A null value is left out, and a list repeats its name.'),
    body: z.unknown().optional().describe('A list or a map is sent as JSON, or as a form if `Content-Type` says so.'),
    files: z.array(attachment).optional().describe('Files to upload as `multipart/form-data`.'),
    encoding: encoding.describe('With `base64`, a request or response body that is not JSON is base64 text.'),
  }),
  'file.read': z.strictObject({
    path: filePath,
    encoding: encoding.describe('With `base64`, the output is base64 text.'),
  }),
  'file.write': z.strictObject({
    path: filePath,
    content: z.unknown().describe('A list or a map is written as JSON.'),
    encoding: encoding.describe('With `base64`, `content` is base64 text.'),
    append: z.boolean().optional().describe('Adds to the end of the file, and creates it if it is missing.'),
  }),
  command: z.strictObject({
    argv: z
      .array(scalar)
      .min(1)
      .describe('The program and its arguments. A program with a `/` in its name is relative to the project.'),
    stdin: z.unknown().optional().describe('A list or a map is sent as JSON.'),
    env: z.record(z.string(), scalar).optional().describe('More environment variables.'),
    cwd: z.string().optional().describe('A folder under `files.root`. Default `files.root` itself.'),
    encoding: encoding.describe('With `base64`, `stdin` and `stdout` are base64 text.'),
  }),
  mcp: z.strictObject({
    server: z.string().describe('An entry of `mcpServers`.'),
    tool: z.string().describe("The tool's name."),
    arguments: z.record(z.string(), z.unknown()).optional().describe("The tool's arguments."),
  }),
};

export type HttpInput = z.output<typeof ACTION_INPUTS.http>;
export type Attachment = z.output<typeof attachment>;
