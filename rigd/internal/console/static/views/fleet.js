// The fleet at a glance. What needs a person comes first.

import {asking, doing, reasonField} from '../actions.js';
import {get, now, path, post} from '../api.js';
import {h} from '../dom.js';
import {bytes, counted, number, percent, unknown, words} from '../format.js';
import {href, may, redraw, varied} from '../live.js';
import {answered, badge, buttons, byline, card, entityLink, heading, note, tally, toneOf, when, worstFirst} from '../parts.js';
import {alertsCard} from './alerts.js';
import {byConcern, capabilityTable, instanceTable, isDown, spend, spendQuery, stateOf, sumsOf, total} from './status.js';

const maxInstances = 50;
const maxCapabilities = 8; // unless more are down

// What only a person can move on: [its route, its state, its name, where it is dealt with].
const waits = [
  ['approvals', 'pending', 'Approvals', href('approvals')],
  ['effects', 'unknown', 'Unknown effects', href('approvals')],
  ['tasks', 'review', 'Tasks to review', href('tasks', '', {state: 'review'})],
  ['messages', 'dead', 'Dead letters', href('mail', '', {state: 'dead'})],
];

let sought = '';

export default async function fleet({query}) {
  const [status, capabilities, hosts, standing, alerts, halts, accounts, costs, ...waiting] = await Promise.all([
    ...['entities', 'capabilities', 'hosts', 'fleet', 'alerts', 'halts', 'accounts'].map(route => get(route)),
    get('costs', spendQuery()),
    ...(may('approve') ? waits.map(([route, state]) => get(route, {state})) : []),
  ]);
  const halted = halts.halts?.some(halt => !halt.entity);
  return () => [
    heading('Fleet', summary(standing), may('halt') && !halted && haltButton()),
    standing.state !== 'ready' && h('div.card', {key: 'store'}, note(`The shared store: ${standing.failure ?? `${words(standing.state)}; ${standing.reason}`}.`)),
    h('div.tiles', instancesTile(status), capabilitiesTile(capabilities), alertsTile(alerts), spendTile(costs)),
    holdsCard(halts, accounts),
    alertsCard(alerts),
    h('div.columns.overview', {key: 'columns'},
      h('div', instancesCard(status, query), capabilitiesCard(capabilities, query)),
      h('div', waiting.length > 0 && waitingCard(waiting), card('Hosts', answered(hosts, () => h('ul.list', hosts.hosts.map(hostRow)))), card('Spend', answered(costs, spend)))),
  ];
}

function summary({failure, hosts, store, survives}) {
  if (failure) return null;
  return `${counted(hosts, 'host')}, ${store} store` + (survives > 0 ? `, survives ${counted(survives, 'failure')}` : '');
}

const tile = (title, tone, figure, detail) => h(`div.tile.${tone}`, h('h2', title), h('p', figure), h('small', detail));

const unknownTile = title => tile(title, 'warn', unknown, 'unknown');

function breakdown(states) {
  const counts = new Map();
  for (const state of states.toSorted(worstFirst(state => state))) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, n]) => `${n} ${state}`).join(', ');
}

const outOf = (n, all, what) => [number(n), h('span', ` of ${number(all)} ${what}`)];

function instancesTile({failure, entities}) {
  if (failure) return unknownTile('Instances');
  const states = entities.map(stateOf), tones = states.map(toneOf), others = states.filter(state => state !== 'running');
  return tile('Instances', ['bad', 'warn', 'good'].find(tone => tones.includes(tone)) ?? 'calm',
    outOf(states.length - others.length, states.length, 'running'), breakdown(others) || 'nothing is amiss');
}

function capabilitiesTile({failure, capabilities, silent}) {
  if (failure) return unknownTile('Capabilities');
  const due = capabilities.filter(k => k.due), down = due.filter(isDown);
  return tile('Capabilities', down.length ? 'bad' : silent ? 'warn' : 'good', outOf(due.length - down.length, due.length, 'proven'),
    breakdown(down.map(k => k.state)) || (silent ? 'a host is silent' : 'all that are due'));
}

function alertsTile({failure, sender, alerts, receivers}) {
  if (failure || !sender) return unknownTile('Alerts');
  return tile('Alerts', alerts.length ? 'bad' : 'good', [number(alerts.length), h('span', ' firing')],
    receivers?.length ? `sent to ${counted(receivers.length, 'receiver')}` : 'no receiver is set');
}

function spendTile({failure, costs}) {
  if (failure) return unknownTile('Spend today');
  const {amount, detail} = total(sumsOf(costs, now()));
  return tile('Spend today', 'calm', amount, detail);
}

const haltButton = () => asking('Halt', () => ({
  title: 'Halt the whole fleet?', tone: 'danger',
  body: [h('p', 'Every run stops, none starts, and no approval can be redeemed until someone resumes it.'), reasonField()],
  run: async order => (await post('halt', order)).silent?.join('; ') ?? 'The fleet is halted.',
}), 'wary');

function holdsCard({halts = []}, {accounts = []}) {
  const held = accounts.filter(account => account.held);
  return halts.length + held.length > 0 && card('Held', h('ul.list',
    halts.map(({entity, reason, actor, at}) => h('li.row', {key: `halt ${entity}`},
      h('div', h('p.prose', entity ? entityLink(entity) : 'The whole fleet', ' is halted'), byline(`by ${actor}`, when(at), reason)),
      may('halt') && buttons(asking('Resume', () => ({title: `Resume ${entity ?? 'the whole fleet'}?`, run: () => post('resume', {entity})}))))),
    held.map(({name, held, reason, since}) => h('li.row', {key: `account ${name}`},
      h('div', h('p.prose', `The account ${name} is held`), byline(badge(held), when(since), reason)),
      may('control') && buttons(doing('Try now', () => post(path`accounts/${name}/resume`)))))));
}

const showAll = (name, shown, all) => shown < all && h('div.pager', h('a', {href: varied({[name]: 'all'})}, `Show all ${number(all)}`));

function instancesCard(status, query) {
  const seek = event => {
    sought = event.target.value;
    redraw();
  };
  return card('Entities', answered(status, ({entities}) => {
    const rows = entities.filter(i => `${i.name} ${i.host} ${stateOf(i)}`.includes(sought.trim().toLowerCase())).sort(worstFirst(stateOf));
    const shown = query.instances ? rows : rows.slice(0, maxInstances);
    return [instanceTable(shown, entities, entities.length ? 'None matches.' : 'No entities. Add one to rig.yaml, and reload.'), showAll('instances', shown.length, rows.length)];
  }), h('input', {type: 'search', value: sought, placeholder: 'Filter', 'aria-label': 'Filter by name, host or state', oninput: seek}));
}

const capabilitiesCard = (answer, query) => card('Capabilities', answered(answer, ({capabilities}) => {
  const room = Math.min(Math.max(maxCapabilities, capabilities.filter(isDown).length), maxInstances);
  const shown = byConcern(capabilities).slice(0, query.capabilities ? Infinity : room);
  return [capabilityTable(shown, 'None is declared.'), showAll('capabilities', shown.length, capabilities.length)];
}));

const waitingCard = answers => card('Waiting for a person', h('div.waits', waits.map(([route, , name, link], i) =>
  h('a', {href: link, title: answers[i].failure}, name, h(`b.${answers[i][route]?.length === 0 ? '' : 'count'}`, tally(answers[i], route))))));

function hostRow(host) {
  const used = host.memory_bytes === null ? null : host.memory_bytes - host.memory_available_bytes;
  const gauge = (name, text, value, max) => h('div.gauge', h('span', name), value !== null && h('progress', {value, max, 'aria-label': name}), h('b', text));
  return h('li.machine', {key: host.name},
    h('div.title', h('b', host.name), badge(host.state, host.state === 'unknown' ? 'bad' : undefined)),
    gauge('CPU', percent(host.cpu_percent), host.cpu_percent, 100),
    gauge('Memory', bytes(used), used, host.memory_bytes),
    gauge('Disk free', bytes(host.disk_free_bytes), null),
    host.problems.map(problem => h('p.failure', problem)));
}
