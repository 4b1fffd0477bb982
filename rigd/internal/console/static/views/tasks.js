// The queues and their tasks.

import {asking, field, reasonField} from '../actions.js';
import {get, path, post} from '../api.js';
import {h} from '../dom.js';
import {number, sentence, within} from '../format.js';
import {varied} from '../live.js';
import {answered, attachments, badge, buttons, byline, card, filters, heading, list, pager, prose, select, table, tag, when} from '../parts.js';

const states = ['unfinished', 'open', 'blocked', 'claimed', 'review', 'done', 'failed', 'cancelled'];

export default async function tasks({query}) {
  const {queue, state, cursor} = query;
  const [queues, found] = await Promise.all([get('queues'), get('tasks', {queue, state, cursor, order: 'newest', limit: 30})]);
  const names = new Set([...queues.queues?.map(q => q.name) ?? [], queue].filter(Boolean));
  return () => [
    heading('Tasks', 'Work that waits in queues, and what came of it.', add(queue)),
    card('Queues', answered(queues, () => table(queues.queues, 'No task is unfinished.', q => q.name, [
      ['Queue', q => h('a.name', {href: varied({queue: q.name})}, q.name), 'lead'],
      ...['blocked', 'open', 'claimed', 'review'].map(name => [sentence(name), q => number(q[name]), 'figure']),
    ]))),
    filters(
      select('queue', queue ?? '', [['', 'All queues'], ...[...names].map(name => [name])]),
      select('state', state ?? '', [['', 'Any state'], ...states.map(name => [name, sentence(name)])])),
    h('section.card', {key: 'found'}, answered(found, () => [list(found.tasks, 'No tasks.', item), pager(found)])),
  ];
}

const add = queue => asking('Add a task', () => ({
  title: 'Add a task', verb: 'Add',
  body: [
    field('Queue', h('input', {name: 'queue', value: queue, required: true, autocapitalize: 'none'})),
    field('Title', h('input', {name: 'title', required: true, autocomplete: 'off'})),
    field('Details (optional)', h('textarea', {name: 'body', rows: 4})),
  ],
  run: task => post('tasks', task),
}), 'primary');

const move = (t, verb, consequence, tone) => asking(verb, () => ({
  title: `${verb} this task?`, verb: `${verb} the task`, body: [prose(t.title), h('p', consequence), reasonField()], tone: tone && 'danger',
  run: ({reason}) => post(path`tasks/${t.id}/${verb.toLowerCase()}`, {reason}),
}), tone);

function moves(t) {
  if (t.state === 'review') return [move(t, 'Reject', 'It goes back, as a failed attempt.', 'wary'), move(t, 'Accept', 'It is done.')];
  if (t.state === 'failed' || t.state === 'cancelled') return move(t, 'Retry', 'It gets a fresh set of attempts.');
  return t.state !== 'done' && move(t, 'Cancel', 'Its subtasks and the tasks that need it end too.', 'wary');
}

const shown = value => typeof value === 'string' ? value : JSON.stringify(value, null, 2);

const item = t => h('div.row',
  h('div', prose(t.title, 'subject'),
    byline(badge(t.state), tag(t.queue), `from ${t.creator}`, t.claimant && `taken by ${t.claimant}`, t.failures > 0 && `${t.failures} of ${t.max_attempts} attempts failed`,
      t.deadline && !t.closed_at && `due ${within(t.deadline)}`, when(t.created_at), t.reason),
    (t.body || t.result !== undefined || t.attachments) && h('details', {open: t.state === 'review'}, h('summary', t.result === undefined ? 'Details' : 'Details and result'),
      prose(t.body), attachments(t.attachments), t.result !== undefined && prose(shown(t.result), 'result'), attachments(t.result_attachments))),
  buttons(moves(t)));
