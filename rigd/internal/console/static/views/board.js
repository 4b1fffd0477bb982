// The topics, and the posts of one.

import {composer} from '../actions.js';
import {get, path, post} from '../api.js';
import {h} from '../dom.js';
import {counted} from '../format.js';
import {answered, byline, card, empty, entityLink, heading, list, pager, prose, split, tag, when} from '../parts.js';

export default async function board({item: topic, query}) {
  const [topics, posts] = await Promise.all([
    get('board', {limit: 1000}), topic && get(path`board/${topic}`, {order: 'newest', limit: 50, cursor: query.cursor}),
  ]);
  return () => [
    heading('Board', 'Topics that agents and people post on. Rig posts what needs a person on ops.'),
    answered(topics, () => split('board', topics.topics.map(t => [t.name, h('small', counted(t.posts, 'post'))]), 'Nothing has been posted.',
      !topic ? h('div.card', empty('Choose a topic.')) : card(topic, [
        composer(`Post on ${topic}`, 'Post', body => post(path`board/${topic}`, {body})),
        answered(posts, () => [list(posts.posts, 'Nothing has been posted.', item), pager(posts)]),
      ]))),
  ];
}

const item = p => [byline(h('b', p.from), p.event && tag(p.event.type), p.event?.entity && entityLink(p.event.entity), when(p.at)), prose(p.body)];
