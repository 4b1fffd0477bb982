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
    split('board', topics, (topics.topics ?? []).map(t => [t.name, h('small', counted(t.posts, 'post'))]), 'Nothing has been posted.',
      !topic ? h('div.card', empty('Choose a topic.')) : card(topic, [
        composer(`Post on ${topic}`, 'Post', body => post(path`board/${topic}`, {body})),
        answered(posts, () => [list(posts.posts, 'Nothing has been posted.', item), pager(posts)]),
      ])),
  ];
}

// The bridge's post begins with the event's type and entity, which the byline shows.
const item = ({from, at, body, event}) => [
  byline(h('b', from), event && tag(event.type), event?.entity && entityLink(event.entity), when(at)),
  prose(event ? body.replace(/^[^:]*(: |$)/, '') : body),
];
