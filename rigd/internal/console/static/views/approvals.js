// What waits for a person's word. A decision names the digest of the action that its dialog shows.

import {asking, reasonField} from '../actions.js';
import {get, path, post} from '../api.js';
import {exact, h} from '../dom.js';
import {within} from '../format.js';
import {answered, attachments, badge, buttons, byline, card, empty, entityLink, heading, pager, table, when} from '../parts.js';

export default async function approvals({query}) {
  const [pending, effects, latest] = await Promise.all([
    get('approvals', {state: 'pending', limit: 20, cursor: query.cursor}), get('effects', {state: 'unknown', limit: 20}), get('approvals', {order: 'newest', limit: 30}),
  ]);
  return () => [
    heading('Approvals', 'An approval lets one exact action be taken once.'),
    answered(pending, () => [pending.approvals.length ? pending.approvals.map(request) : h('div.card', empty('Nothing waits for approval.')), pager(pending)]),
    answered(effects, () => effects.effects.map(effect)),
    card('Decided lately', answered(latest, () => decided(latest.approvals.filter(p => p.state !== 'pending')))),
  ];
}

const exhibit = (title, ...content) => h('div.exhibit', h('h3', title), content);

const action = value => exhibit('The exact action', h('pre.exact', exact(JSON.stringify(value, null, 2))));

const diff = text => text.split(/(?<=\n)/).map(line => h(`span.${{'    +': 'added', '    -': 'removed'}[line.slice(0, 5)] ?? ''}`, exact(line)));

/** Returns all that there is to see of an approval, uncut. */
const evidence = p => [
  p.plan ? exhibit(`Rig’s dry run on ${p.plan.host}`, h('pre.exact', diff(p.preview ?? ''))) :
    p.type === 'rig.version' ? exhibit('The difference, as Rig finds it', h('pre.exact', diff(p.preview))) :
    p.preview && exhibit(`What ${p.entity} says of it`, h('p.prose', exact(p.preview))),
  action(p.action),
  attachments(p.plan ? p.action.steps.filter(step => step.after).map(step => ({hash: step.after, name: step.path})) : p.attachments),
  h('p.digest', 'Digest ', h('code', p.digest)),
];

const decision = (p, verb, done, tone) => asking(verb, () => ({
  title: `${verb} this action of ${p.entity}?`, body: [evidence(p), reasonField()], tone: tone === 'wary' ? 'danger' : tone,
  run: async ({reason}) => {
    await post(path`approvals/${p.id}/${verb.toLowerCase()}`, {digest: p.digest, reason});
    return done;
  },
}), tone);

const matter = (record, title, state, times, body, ...choices) => h('section.card.matter', {key: record.id},
  h('header', h('div', h('h2', entityLink(record.entity), title), byline(times)), badge(state)), h('div.body', body), h('footer', buttons(choices)));

const request = p => matter(p, [' proposes ', p.type ? h('code', exact(p.type)) : 'an action'], 'pending', [when(p.created_at), `expires ${within(p.expires_at)}`],
  evidence(p), decision(p, 'Deny', 'Denied.', 'wary'), decision(p, 'Approve', 'Approved.', 'primary'));

const settle = (e, label, state, consequence) => asking(label, () => ({
  title: `${label}?`, body: [h('p', consequence), action(e.action), reasonField()],
  run: ({reason}) => post(path`effects/${e.id}/settle`, {state, reason}),
}));

const effect = e => matter(e, [' may or may not have done ', h('code', exact(e.operation))], 'unknown', [when(e.at), e.reason], action(e.action),
  settle(e, 'It did not happen', 'failed', `Check with the other side first. ${e.entity} will be free to try it again.`),
  settle(e, 'It happened', 'done', 'It is recorded as done, and is not tried again.'));

const decided = all => table(all, 'None yet.', p => p.id, [
  ['Entity', p => entityLink(p.entity), 'lead'],
  ['State', p => badge(p.plan && p.state === 'redeemed' ? p.plan.state : p.state)],
  ['Action', p => [p.type ?? 'an action', h('small', p.reason)], 'wide'],
  ['By', p => p.decider ?? (p.state === 'expired' ? 'nobody' : 'policy'), 'minor'],
  ['Proposed', p => when(p.created_at), 'figure'],
  ['', p => p.state === 'approved' && decision(p, 'Revoke', 'Revoked.', 'wary')],
]);
