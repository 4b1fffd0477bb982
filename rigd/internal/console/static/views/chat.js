// The mail between the person and one entity, as a conversation.

import {composer} from '../actions.js';
import {get, path, post} from '../api.js';
import {h} from '../dom.js';
import {href, page, varied} from '../live.js';
import {answered, attachments, badge, byline, empty, entitiesOf, entityLink, heading, prose, split, when} from '../parts.js';
import {stateOf} from './status.js';

const kept = 50; // of each side's messages

const progress = {queued: 'waiting', delivered: 'being handled', delayed: 'delayed', expired: 'expired unread', dead: 'not handled: a dead letter'};

export default async function chat({item: name, query}) {
  const me = page.me.name, between = (from, to) => name ? get('messages', {from, to, thread: query.thread, order: 'newest', limit: kept}) : {messages: []};
  const [status, mine, theirs] = await Promise.all([get('entities'), between(me, name), between(name, me)]);
  const messages = [...mine.messages ?? [], ...theirs.messages ?? []].sort((a, b) => Date.parse(a.sent_at) - Date.parse(b.sent_at));
  // An answer that has been shown no longer waits in the person's inbox. If this fails, the next refresh does it.
  const answers = theirs.messages?.filter(m => m.state === 'queued' && mine.messages?.some(asked => asked.id === m.reply_to));
  for (const m of answers ?? []) post(path`messages/${m.reply_to}/reply`).catch(() => {});

  const entities = entitiesOf(status), row = entities.find(i => i.name === name), last = messages.at(-1);
  const send = body => post('messages', {
    to: name, body, thread: query.thread ?? last?.thread ?? 'console',
    reply_to: last?.from === name && last.kind !== 'response' ? last.id : undefined, // it has asked something
  });
  const afresh = event => {
    event.preventDefault();
    location.hash = varied({thread: crypto.randomUUID()});
  };
  return () => [
    heading('Chat', 'What you write is mail. An on-demand agent wakes for it.'),
    split('chat', status, entities.map(i => [i.name, badge(stateOf(i))]), 'No entities.', !name ? h('div.card', empty('Choose an agent.')) :
      h('section.card.chat',
        h('header', h('h2', row ? [entityLink(name), badge(stateOf(row))] : name), h('div.controls',
          query.thread ? h('a', {href: href('chat', name)}, 'All conversations') : h('button', {onclick: afresh}, 'New conversation'))),
        answered(mine.failure ? mine : theirs, () => h('div.talk', {key: 'talk', tabindex: 0, role: 'group', 'aria-label': 'Messages'},
          h('ol', messages.map((m, i) => bubble(m, messages[i - 1], me))), !last && empty(`Nothing has been said to ${name} yet.`))),
        composer(`Message ${name}`, 'Send', send))),
  ];
}

const bubble = (m, before, me) => h(`li.${m.from === me ? 'mine' : 'theirs'}.${before && before.thread !== m.thread ? 'afresh' : ''}`, {key: m.id},
  h('div.bubble', prose(m.body), attachments(m.attachments)),
  byline(m.from, when(m.sent_at), m.from === me && progress[m.state]));
