import type { VNode } from 'preact';
import { Link } from '../ui/link.js';
import { StatusBadge } from '../ui/status.js';
import { StableList } from '../ui/stable-list.js';
import { assetPage, type Asset } from './asset-grid.js';
import { StableActions } from './stable-actions.js';

const placeOf = ({ segment, asset }: Asset): string => `${segment} ${asset}`;

/** Each with its action. One that is being made again keeps its place, and shows how that goes. */
export function FailedAssets({ assets }: { readonly assets: readonly Asset[] }): VNode {
  const byPlace = new Map(assets.map((asset) => [placeOf(asset), asset]));
  return (
    <StableList
      items={assets.filter(({ status }) => status === 'error')}
      keyOf={placeOf}
      class="card items failed-assets scrolls"
      clearLabel="Clear those that no longer fail"
    >
      {({ key, item, isGone }) => {
        const current = byPlace.get(key) ?? item;
        return (
          <div class="item-heading">
            <div>
              <div class="title">
                <Link to={assetPage(current)}>
                  <strong>
                    Segment {item.segment} · {item.asset}
                  </strong>
                </Link>
                <StatusBadge status={current.status} />
              </div>
              <p class="muted">{item.message}</p>
            </div>
            <StableActions actions={item.next_action && !isGone ? [item.next_action] : []} />
          </div>
        );
      }}
    </StableList>
  );
}
