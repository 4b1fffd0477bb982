// All the mail that the person may read. Looking takes none of it.

import {asking, doing} from '../actions.js';
import {get, path, post, remove} from '../api.js';
import {h} from '../dom.js';
import {counted, sentence} from '../format.js';
import {href, page} from '../live.js';
import {answered, attachments, badge, buttons, byline, entitiesOf, filters, heading, list, pager, prose, searchBox, select, tag, when} from '../parts.js';

const states = ['queued', 'delivered', 'delayed', 'handled', 'expired', 'dead'];

export default async function mail({query}) {
  const {q, to, state, cursor} = query, me = page.me.name;
  const [status, found] = await Promise.all([get('entities'), get('messages', {q, to, state, cursor, order: 'newest', limit: 30})]);
  const names = entitiesOf(status).map(i => i.name), unread = found.messages?.filter(m => m.to === me && m.state === 'queued') ?? [];
  return () => [
    heading('Mail', 'Every inbox, newest first. Looking takes nothing.', unread.length > 0 && doing(`Mark mine as read (${unread.length})`, () => markRead(unread))),
    filters(
      select('to', to ?? '', [['', 'To anyone'], [me, 'To me'], ...names.map(name => [name, `To ${name}`])]),
      select('state', state ?? '', [['', 'Any state'], ...states.map(name => [name, sentence(name)])]),
      searchBox('Search mail')),
    h('section.card', {key: 'found'}, answered(found, () => [list(found.messages, 'No mail.', m => item(m, m.to === me && m.kind !== 'response' && names.includes(m.from))), pager(found)])),
  ];
}

const markRead = shown => Promise.all(shown.map(m => post(path`messages/${m.id}/handled`)));

const item = (m, answerable) => h('div.row',
  h('div',
    byline(h('b', `${m.from} → ${m.to}`), badge(m.state), tag(m.kind), m.attempt > 1 && counted(m.attempt, 'attempt'), when(m.sent_at),
      answerable && h('a', {href: href('chat', m.from, {thread: m.thread})}, 'Answer')),
    prose(m.body), attachments(m.attachments)),
  m.state === 'dead' && buttons(
    doing('Requeue', () => post(path`messages/${m.id}/requeue`)),
    asking('Discard', () => ({title: 'Discard this dead letter?', body: prose(m.body), tone: 'danger', run: () => remove(path`messages/${m.id}`)}), 'wary')));
