/** Which queries are passed on to Temporal. finding.slow.ts tries them on a server. */
import { checkUserQuery } from '../../dist/mcp-adapter/operations/user-query.js';

test.each([
  `WorkflowType = 'ship' AND (ExecutionStatus != "Running" OR HistoryLength > -1)`,
  `StartTime BETWEEN '2026-01-01T00:00:00Z' AND '2026-02-01T00:00:00+01:00'`,
  "`Order-Id` IN ('a--b', 'it''s #1', 'order by', 'password')",
  `WorkflowId STARTS_WITH 'https://a.example/*' && ApiToken is not null`,
  'IsSecret = true',
  'HasPassword!=FALSE AND Tier = 1',
])('%s is passed on', (query) => {
  expect(() => checkUserQuery(query)).not.toThrow();
});

test.each([`ApiToken = 'true'`, 'ApiToken >= true', 'ApiToken = true1', `ApiToken = true OR ApiToken > 'a'`])(
  '%s is refused',
  (query) => {
    expect(() => checkUserQuery(query)).toThrow('name of a credential');
  },
);
