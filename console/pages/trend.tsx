import type { VNode } from 'preact';
import { formatDuration } from '../../core/duration.js';
import type { Trend } from '../../mcp-adapter/replies/trend.js';
import { counted } from '../ui/words.js';

/** How many runs a cause affected in each time bucket. Too small for axes, so its caption says what it covers. */
export function TrendBars({ trend: { bucketMs, counts } }: { readonly trend: Trend }): VNode {
  const most = Math.max(1, ...counts);
  const sinceFirst = counts.slice(counts.findIndex((count) => count > 0));
  const label = `Runs affected, for each ${formatDuration(bucketMs)} up to now: ${sinceFirst.join(', ')}`;
  return (
    <div class="trend">
      <div class="trend-bars" role="img" aria-label={label}>
        {counts.map((count, index) => (
          <i
            key={index}
            class={count > 0 ? 'filled' : undefined}
            title={counted(count, 'run')}
            style={{ height: `${(100 * count) / most}%` }}
          />
        ))}
      </div>
      <p class="trend-axis" aria-hidden="true">
        <span>{formatDuration(bucketMs * counts.length)} ago</span>
        <span>now</span>
      </p>
    </div>
  );
}
