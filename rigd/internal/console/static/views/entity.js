// One entity: what it uses, where it wedged, and what it has done.

import {asking, doing} from '../actions.js';
import {get, getLines, now, path, post} from '../api.js';
import {h} from '../dom.js';
import {bytes, clock, counted, duration, number, percent, sentence, unknown, usd} from '../format.js';
import {href, may} from '../live.js';
import {answered, badge, byline, card, empty, filters, heading, select, table, tabs, when} from '../parts.js';
import {plot} from '../plot.js';
import {byConcern, capabilityTable, instanceTable, spend, spendQuery, stateOf} from './status.js';

const logLines = 200;
const maxLine = 2000; // characters
const maxWedges = 3; // that are spelt out under the plots
const spans = new Map([['10m', 600_000], ['2h', 7_200_000], ['24h', 86_400_000]]);

export default async function entity({item: name, query}) {
  const status = await get('entities', {entity: name});
  const rows = status.entities?.filter(i => i.name === name) ?? [];
  if (!rows.length) return () => heading(name || 'Entity', sentence(status.failure ?? 'there is no such entity'));
  const row = rows.find(i => i.instance === Number(query.instance)) ?? rows[0], {instance, mode} = row;
  const supervised = mode !== 'external', onDemand = mode === 'on-demand';
  const [capabilities, samples, runs, logs, jobs, costs] = await Promise.all([
    get('capabilities', {entity: name}),
    supervised && get(path`entities/${name}/samples`, {instance}),
    supervised && get(path`entities/${name}/runs`, {limit: 10}),
    supervised && may('logs') && getLines(path`entities/${name}/logs`, {tail: logLines, instance: rows.length > 1 && String(instance)}),
    onDemand && get('jobs', {entity: name, limit: 10}),
    onDemand && get('costs', spendQuery(name)),
  ]);
  return () => [
    heading([name, badge(stateOf(row))], about(row), controls(row, rows)),
    rows.length > 1 && card('Instances', instanceTable(rows, rows)),
    samples && card('CPU and memory', answered(samples, ({series}) => plots(series, row, query.span)),
      rows.length > 1 && filters(select('instance', String(instance), rows.map(i => [String(i.instance), `Instance ${i.instance}`]))),
      tabs('span', [['', 'Auto'], ...[...spans.keys()].map(span => [span, span])])),
    capabilities.capabilities?.length !== 0 && card('Capabilities', answered(capabilities, () => capabilityTable(byConcern(capabilities.capabilities)))),
    jobs && h('div.columns', {key: 'jobs'}, card('Jobs', answered(jobs, jobTable)), card('Spend', answered(costs, spend))),
    supervised && card('Output', logs ? answered(logs, output) : empty('A watcher may not read output.')),
    runs && card('Runs', answered(runs, runTable)),
  ];
}

const about = ({name, mode, host, pid, restarts, reason, next}) => [
  h('p', sentence(reason)),
  byline(next && `next: ${next}`, mode, host && `on ${host}`, pid && `pid ${pid}`, restarts !== null && counted(restarts, 'restart'),
    may('mail') && h('a', {href: href('chat', name)}, 'Chat'), may('memory.read') && h('a', {href: href('memory', '', {entity: name})}, 'Memory')),
];

function controls({name, mode}, rows) {
  if (!may('control') || mode === 'external') return null;
  const order = (verb, done) => async () => {
    await post(path`entities/${name}/${verb}`);
    return `${name} ${done}.`;
  };
  const which = rows.length > 1 ? `all ${rows.length} instances of ${name}` : name;
  return [
    rows.some(i => ['stopped', 'quarantined', 'cooling'].includes(i.state)) && doing('Start', order('start', 'has started')),
    asking('Restart', () => ({title: `Restart ${which}?`, body: h('p', 'What it is doing now is cut short.'), run: order('restart', 'has restarted')})),
    rows.some(i => i.state !== 'stopped') && asking('Stop', () => ({
      title: `Stop ${which}?`, body: h('p', 'It stays stopped until someone starts it.'), tone: 'danger', run: order('stop', 'has stopped'),
    }), 'wary'),
  ];
}

function plots(series, row, span) {
  if (!series.length) return empty('No run of it has been sampled since rigd started.');
  const times = series.flatMap(s => s.samples).map(s => Date.parse(s.at)), until = Math.max(now(), ...times);
  const from = spans.has(span) ? until - spans.get(span) : Math.min(until - 10_000, ...times);
  const wedges = series.flatMap(s => s.wedges).filter(w => Date.parse(w.at) >= from).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return [
    h('div.plots',
      plot({title: 'CPU', series, field: 'cpu_percent', format: percent, floor: 25, current: row.cpu_percent, from, until}),
      plot({title: 'RSS', series, field: 'rss_bytes', format: bytes, floor: 1 << 20, current: row.rss_bytes, from, until})),
    wedges.length > 0 && h('ul.wedges', {'aria-label': 'Wedges'},
      wedges.slice(0, maxWedges).map(w => h('li', {key: w.at}, h('time', clock(w.at)), h('b', `Wedged (${w.rule})`), h('span', w.reason))),
      wedges.length > maxWedges && h('li', `and ${wedges.length - maxWedges} before`)),
  ];
}

// The box runs from the bottom up, which keeps it at the end until a person scrolls.
const output = ({lines}) => !lines.length ? empty('It has written nothing.') : h('div.log', {tabindex: 0, role: 'group', 'aria-label': `The last ${logLines} lines`},
  h('div', lines.map(({at, stream, text}) => h(`p.${stream}`, {key: at}, h('time', clock(at)), h('span', text.slice(0, maxLine), text.length > maxLine && '…')))));

const lasted = ({started_at, ended_at}) => duration((ended_at ? Date.parse(ended_at) : now()) - Date.parse(started_at));

const runTable = ({runs}) => table(runs, 'It has not run yet.', r => r.id, [
  ['Started', r => when(r.started_at), 'lead'],
  ['End', r => badge(r.ended_at ? r.cause : 'running', r.cause === 'exited' && r.exit_code !== 0 ? 'bad' : undefined)],
  ['Why', r => [r.reason, r.dropped_bytes > 0 && h('small', `${bytes(r.dropped_bytes)} of output dropped`)], 'wide'],
  ['Host', r => r.host, 'minor'],
  ['Lasted', r => r.cause === 'lost' ? unknown : lasted(r), 'figure'],
  ['Exit', r => r.signal ?? number(r.exit_code), 'figure'],
]);

const jobTable = ({jobs}) => table(jobs, 'It has had no work yet.', j => j.run, [
  ['Started', j => when(j.started_at), 'lead'],
  ['Outcome', j => badge(j.outcome ?? 'running')],
  ['Work', j => [j.task ? 'a task' : counted(j.messages, 'message'), h('small', j.reason ?? j.model)], 'wide'],
  ['Lasted', lasted, 'figure'],
  ['Tokens', j => number(j.tokens && Object.values(j.tokens).reduce((a, b) => a + b)), 'figure'],
  ['Cost', j => usd(j.cost_usd), 'figure'],
]);
