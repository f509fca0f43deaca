import type { jsonSchemaValidator, JsonSchemaType, JsonSchemaValidator } from '@modelcontextprotocol/client';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/client/validators/ajv';
import type { JsonObject } from '../core/json.js';
import { schemaMismatch } from '../workflows/language/json-schema.js';

/**
 * Checks a tool's result against its output schema. The SDK's check alone would refuse 19.99 for `multipleOf: 0.01`,
 * after the tool has had its effect. A result that fails our check goes on to the SDK's, since a server's patterns may
 * use lookaheads.
 */
export function resultValidator(): jsonSchemaValidator {
  const sdk = new AjvJsonSchemaValidator();
  return {
    getValidator<T>(schema: JsonSchemaType): JsonSchemaValidator<T> {
      const ofSdk = sdk.getValidator<T>(schema);
      return (result) =>
        schemaMismatch(schema as JsonObject, result, 'the result') === undefined
          ? { valid: true, data: result as T, errorMessage: undefined }
          : ofSdk(result);
    },
  };
}
