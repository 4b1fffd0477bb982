// Instances, capabilities and spend, as the fleet and an entity both show them.

import {now} from '../api.js';
import {h} from '../dom.js';
import {bytes, counted, number, percent, usd} from '../format.js';
import {badge, entityLink, table, when, worstFirst} from '../parts.js';

const day = 86_400_000;
const spendDays = 14;

export const stateOf = instance => instance.wedged ? 'wedged' : instance.state;

const why = (reason, next) => [h('span', reason), next && h('small', next)];

export function instanceTable(rows, all, none) {
  const several = new Set(all.filter(i => i.instance > 0).map(i => i.name));
  return table(rows, none, i => `${i.name}/${i.instance}/${i.host}`, [
    ['Entity', i => entityLink(i.name, several.has(i.name) ? `${i.name}/${i.instance}` : i.name, {instance: i.instance}), 'lead'],
    ['State', i => badge(stateOf(i))],
    ['Why', i => why(i.reason, !['running', 'idle'].includes(i.state) && i.next), 'wide'],
    new Set(all.map(i => i.host)).size > 1 && ['Host', i => i.host, 'minor'],
    ['CPU', i => percent(i.cpu_percent), 'figure'],
    ['RSS', i => bytes(i.rss_bytes), 'figure'],
    ['Restarts', i => number(i.restarts), 'figure'],
  ]);
}

export const isDown = capability => capability.due && !capability.up;

/** Puts the worst first, and a root cause before what it has brought down. */
export const byConcern = capabilities => capabilities.toSorted((a, b) => isDown(b) - isDown(a) || !!a.cause - !!b.cause || worstFirst(k => k.state)(a, b));

export const capabilityTable = (rows, none) => table(rows, none, k => `${k.host}/${k.entity}/${k.name}`, [
  ['Capability', k => [k.entity ? entityLink(k.entity) : h('span.host', k.host), h('span.of', '/'), k.name], 'lead'],
  ['State', k => badge(k.state)],
  ['Why', k => [
    k.cause && h('b.cause', `Root cause: ${k.cause.replace(/^\//, `${k.host}/`)}`),
    why(k.up && k.evidence || k.reason, k.configured === false && 'not configured'),
  ], 'wide'],
  ['Last proof', k => k.last_proof || k.configured === null ? when(k.last_proof) : 'never', 'figure'],
]);

const dayOf = time => new Date(time).toISOString().slice(0, 10);

/** Returns the parameters of the sums that spend draws. */
export const spendQuery = entity => ({by: 'day', entity, since: `${dayOf(now() - (spendDays - 1) * day)}T00:00:00Z`});

/** Adds sums up. If the cost of some runs is not known, the amount is only a floor, and says so. */
export function total(sums) {
  const add = field => sums.reduce((n, sum) => n + (sum[field] ?? 0), 0), jobs = add('jobs'), unpriced = add('unpriced_jobs');
  return {
    amount: unpriced ? (unpriced < jobs ? `≥ ${usd(add('known_usd'))}` : usd(null)) : usd(add('known_usd')),
    detail: counted(jobs, 'job') + (unpriced ? `, ${unpriced} of unknown cost` : ''),
  };
}

export const sumsOf = (costs, time) => costs.filter(sum => sum.name === dayOf(time));

export function spend({costs}) {
  const most = Math.max(...costs.map(sum => sum.known_usd ?? 0)) || 1, all = total(costs);
  const days = Array.from({length: spendDays}, (_, i) => now() - (spendDays - 1 - i) * day);
  return h('div.spend', h('p', h('b', all.amount), h('small', all.detail)),
    h('div.bars', days.map(time => {
      const sums = sumsOf(costs, time), {amount, detail} = total(sums), height = Math.max(2, 100 * (sums[0]?.known_usd ?? 0) / most);
      const label = `${dayOf(time)}: ${amount}, ${detail}`;
      return h('div', {title: label}, h('svg', {role: 'img', 'aria-label': label},
        h(`rect.${sums[0]?.unpriced_jobs ? 'partly' : sums.length ? 'spent' : ''}`, {y: `${100 - height}%`, width: '100%', height: `${height}%`, rx: 2})));
    })),
    h('div.axis', h('span', `${spendDays} days, by UTC`), h('span', 'today')));
}
