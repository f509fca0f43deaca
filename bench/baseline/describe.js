// The least that a Node program can do to ask Temporal about a run.
import { Client, Connection } from '@temporalio/client';

const [address, workflowId] = process.argv.slice(2);
const client = new Client({ connection: Connection.lazy({ address }) });
const { status } = await client.workflow.getHandle(workflowId).describe();
console.log(workflowId, status.name);
process.exit(0);
