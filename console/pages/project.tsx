import type { VNode } from 'preact';
import type { Client, ToolReply } from 'steptrail/client';
import { asText } from '../../core/loose.js';
import { runPage } from '../../core/web-url.js';
import { useQuery } from '../data/use-feed.js';
import { Icon } from '../ui/icon.js';
import { Link, projectPage, runsPage } from '../ui/link.js';
import { Page, Section } from '../ui/page.js';
import { Empty, Notices, Show } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Tabs } from '../ui/tabs.js';
import { counted, number } from '../ui/words.js';
import { AssetGrid, type Asset } from './asset-grid.js';
import { FailedAssets } from './failed-assets.js';
import { RunsTable } from './runs-table.js';
import { StableActions } from './stable-actions.js';

const REFRESH_MS = 3000;
const MAX_ASSETS = 2000;
const RECENT_JOBS = 10;

type Pipeline = ToolReply<'get_pipeline_progress'>;

interface Assets {
  readonly assets: readonly Asset[];
  /** The number of all the project's assets, including those that are not in `assets`. */
  readonly total: number;
  readonly failed: number;
  readonly notices: readonly string[];
}

async function readAssets(call: Client['call'], projectId: string): Promise<Assets> {
  const assets: Asset[] = [];
  for (;;) {
    const page = await call('get_workflow_status', { project_id: projectId, asset_offset: assets.length });
    assets.push(...(page.segment_assets ?? []));
    const { asset_counts: counts = {}, notices } = page;
    const all = {
      assets,
      total: Object.values(counts).reduce((sum, each) => sum + each, 0),
      failed: counts.error ?? 0,
    };
    if (typeof page.next_asset_offset !== 'number') return { ...all, notices };
    if (assets.length >= MAX_ASSETS)
      return { ...all, notices: [...notices, `Only ${assets.length} assets are shown, those with errors first.`] };
  }
}

function PipelineView({
  pipeline,
  failedAssets,
}: {
  readonly pipeline: Pipeline;
  readonly failedAssets: number;
}): VNode {
  const { steps, next_action: next } = pipeline;
  const workflows = [...new Set(steps.map(({ workflow }) => workflow))];
  const waitingRun = next?.tool === 'workflow_approve' ? asText(next.arguments.executionId) : undefined;
  return (
    <div class="card padded stack">
      <StableActions actions={next ? [next] : []} />
      {failedAssets > 0 && (
        <p class="note bad">
          <Icon name="warning" />
          <span>The project is not complete: {counted(failedAssets, 'asset')} failed.</span>
        </p>
      )}
      {workflows.map((workflow) => (
        <div key={workflow} class="stack">
          <h3>{workflow}</h3>
          <ol class="pipeline">
            {steps
              .filter((step) => step.workflow === workflow)
              .map(({ id, name, state, progress: { done, total } }) => (
                <li key={id}>
                  <strong>{name}</strong>
                  <span>
                    {total > 1 && <span class="muted">{`${done} of ${total}`}</span>} <StatusBadge status={state} />
                  </span>
                </li>
              ))}
          </ol>
        </div>
      ))}
      {waitingRun !== undefined && (
        <p>
          <Link to={runPage(waitingRun)}>An approval is waiting</Link>
        </p>
      )}
    </div>
  );
}

interface Props {
  readonly projectId: string;
  readonly query: URLSearchParams;
}

function AssetsSection({ projectId, query, assets, total, failed }: Props & Assets): VNode {
  const showsAll = query.get('assets') !== 'failed';
  const tabs = [
    { title: `All ${number(total)}`, to: projectPage(projectId), isCurrent: showsAll },
    { title: `Failed ${number(failed)}`, to: `${projectPage(projectId)}?assets=failed`, isCurrent: !showsAll },
  ];
  return (
    <Section title="Assets" aside={<Tabs label="Which assets" tabs={tabs} />}>
      <FailedAssets assets={assets} />
      {showsAll ? <AssetGrid assets={assets} /> : failed === 0 && <Empty icon="done" title="No asset has failed" />}
    </Section>
  );
}

export function ProjectPage({ projectId, query }: Props): VNode {
  const project = useQuery(
    projectId,
    (call) =>
      Promise.all([
        call('get_pipeline_progress', { project_id: projectId }),
        readAssets(call, projectId),
        call('workflow_execution_list', { projectId, limit: RECENT_JOBS }),
      ]),
    REFRESH_MS,
  );
  return (
    <Page title={`Project ${projectId}`}>
      <Show loaded={project}>
        {([pipeline, assets, { executions }]) =>
          executions.length === 0 ? (
            <Empty title="This project has no jobs">A job is a run that was started with this project’s id.</Empty>
          ) : (
            <div class="columns">
              <div class="page">
                {assets.total > 0 && <AssetsSection projectId={projectId} query={query} {...assets} />}
                <Notices notices={[...pipeline.notices, ...assets.notices]} />
                <Section title="Jobs" aside={<Link to={runsPage({ projectId })}>All its jobs</Link>}>
                  <RunsTable runs={executions} />
                </Section>
              </div>
              {pipeline.steps.length > 0 && (
                <Section title="Pipeline" aside={<span class="muted">Each workflow’s latest job</span>}>
                  <PipelineView pipeline={pipeline} failedAssets={assets.failed} />
                </Section>
              )}
            </div>
          )
        }
      </Show>
    </Page>
  );
}
