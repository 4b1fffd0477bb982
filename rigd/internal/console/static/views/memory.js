// An entity's memory: search it, and put it right.

import {ask, asking, attempt, doing, field} from '../actions.js';
import {get, getCostly, path, post, remove} from '../api.js';
import {h} from '../dom.js';
import {bytes, counted, sentence} from '../format.js';
import {answered, badge, buttons, byline, empty, entitiesOf, filters, heading, list, note, pager, prose, searchBox, select, tag, when} from '../parts.js';

const tiers = ['working', 'episodic', 'summary', 'semantic'];

export default async function memory({query}) {
  const status = await get('entities'), names = entitiesOf(status).map(i => i.name), entity = query.entity ?? names[0], proposed = query.tier === 'proposed';
  if (!entity) return () => [heading('Memory'), answered(status, () => h('div.card', empty('No entities.')))];
  const [found, usage] = await Promise.all([
    // A person's looking must not make a memory count as used, and so keep it from eviction.
    (query.q ? getCostly : get)('memories', {entity, q: query.q, tier: !proposed && query.tier, proposed, peek: true, stale: true, limit: 30, cursor: query.cursor}),
    get('memories/usage', {entity}),
  ]);
  return () => [
    heading('Memory', 'A correction supersedes a memory, and keeps its history.'),
    filters(
      select('entity', entity, [...new Set([...names, entity])].map(name => [name])),
      select('tier', query.tier ?? '', [['', 'All tiers'], ...tiers.map(tier => [tier, sentence(tier)]), ['proposed', 'To review']]),
      searchBox(`Search the memory of ${entity}`)),
    usage.tiers && h('div.tiles', tiers.filter(tier => usage.tiers[tier]).map(tier => tierTile(tier, usage.tiers[tier]))),
    h('section.card', {key: 'found'}, answered(found, () => [
      found.notice && note(`Recall was ${found.mode}: ${found.notice}`),
      list(found.memories, query.q ? 'Nothing matches.' : 'Nothing is here.', item), pager(found),
    ])),
  ];
}

const tierTile = (tier, used) => h('div.tile.small', h('h2', sentence(tier)), h('p', counted(used.count, 'entry', 'entries')),
  h('small', bytes(used.bytes), used.max_bytes > 0 && ` of ${bytes(used.max_bytes)}`));

const about = m => byline(
  tag(m.tier), m.key && h('code', m.key), m.pinned && badge('pinned', 'busy'), m.private && badge('private', 'warn'), m.state !== 'current' && badge(m.state),
  m.entity?.startsWith('space:') && m.entity, m.tags?.map(name => `#${name}`),
  m.author && m.author !== m.actor ? `by ${m.actor}, as “${m.author}”` : `by ${m.actor}`, when(m.at ?? m.created_at));

const item = m => h('div.row', h('div', prose(m.text), about(m)), m.state === 'proposed' ?
  buttons(doing('Reject', () => post(path`memories/${m.id}/reject`)), doing('Accept', () => post(path`memories/${m.id}/accept`))) :
  buttons(m.supersedes && history(m), correct(m), forget(m)));

function correct(m) {
  return asking('Correct', () => {
    const box = h('textarea', {name: 'text', rows: 6, required: true});
    box.value = m.text; // as it is, with nothing spelt out
    return {
      title: 'Correct this memory',
      body: [field('Text', box), h('label.check', h('input', {type: 'checkbox', name: 'pinned', checked: m.pinned}), 'Pin it: never evict it, and put it in every context')],
      run: async ({text, pinned}) => {
        const {redacted} = await post(path`memories/${m.id}/correct`, {text, pinned: Boolean(pinned)});
        return redacted ? `Corrected, with ${counted(redacted, 'secret')} taken out.` : 'Corrected.';
      },
    };
  });
}

const forget = m => asking('Forget', () => ({
  title: 'Forget this memory?', tone: 'danger',
  body: [prose(m.text), h('p', 'Its history and all that was derived from it go too. That cannot be undone.')],
  run: async () => {
    const {removed, derived} = await remove(path`memories/${m.id}`);
    return `Forgot ${counted(removed, 'version')}${derived ? `, and ${derived} derived from it` : ''}.`;
  },
}), 'wary');

const history = m => h('button', {key: 'History', onclick: attempt(async () => {
  const versions = await get(path`memories/${m.id}/history`);
  ask({title: 'History', body: answered(versions, () => list(versions.memories, 'None.', v => [prose(v.text), about(v)]))});
})}, 'History');
