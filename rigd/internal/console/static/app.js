// The frame around the views: signing in, the navigation, and whether what is shown is live.

import {attempt, toast} from './actions.js';
import {Refusal, signIn, signOut} from './api.js';
import {h, morph} from './dom.js';
import {clock, sentence} from './format.js';
import {arrive, href, may, page, start} from './live.js';
import {heading, tally} from './parts.js';
import approvals from './views/approvals.js';
import board from './views/board.js';
import chat from './views/chat.js';
import entity from './views/entity.js';
import fleet from './views/fleet.js';
import mail from './views/mail.js';
import memory from './views/memory.js';
import tasks from './views/tasks.js';

// Those with an icon are in the navigation.
const views = new Map([
  ['fleet', {view: fleet, needs: 'status', icon: 'M3 12h4l3-8 4 16 3-8h4'}],
  ['entity', {view: entity, needs: 'status', under: 'fleet'}],
  ['approvals', {view: approvals, needs: 'approve', icon: 'M12 3l8 3v6c0 4.5-3.3 7.7-8 9-4.7-1.3-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5'}],
  ['chat', {view: chat, needs: 'mail', icon: 'M4 5h16v11h-9l-4 4v-4H4z'}],
  ['memory', {view: memory, needs: 'memory.read', icon: 'M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5'}],
  ['board', {view: board, needs: 'topic.read', icon: 'M10 4L8 20M16 4l-2 16M5 9h15M4 15h15'}],
  ['mail', {view: mail, needs: 'inbox', icon: 'M3 5h18v14H3zM3 7l9 6 9-6'}],
  ['tasks', {view: tasks, needs: 'task.read', icon: 'M3 6l2 2 3-4M3 16l2 2 3-4M12 7h9M12 17h9'}],
]);

function load(route) {
  const {view, needs} = views.get(route.name) ?? {};
  if (!view) return () => heading('No such page', h('a', {href: href('fleet')}, 'Go to the fleet'));
  if (!may(needs)) return () => heading(sentence(route.name), `A ${page.me.role} may not see this. It takes an operator’s or an owner’s link.`);
  return view(route);
}

const logo = () => h('img', {src: 'icon.svg', alt: '', width: 28, height: 28});

function navigation() {
  const here = views.get(page.route.name)?.under ?? page.route.name;
  const waiting = page.pending?.approvals?.length ? tally(page.pending, 'approvals') : null;
  return h('nav', {'aria-label': 'Views'}, [...views].filter(([, v]) => v.icon && may(v.needs)).map(([name, {icon}]) =>
    h('a', {key: name, href: href(name), 'aria-current': name === here && 'page'},
      h('svg', {viewBox: '0 0 24 24', 'aria-hidden': 'true'}, h('path', {d: icon})),
      h('span', sentence(name)),
      name === 'approvals' && waiting && h('span.count', waiting))));
}

async function leave() {
  await arrive(await signOut().then(() => 'You have signed out.',
    () => 'This browser has signed out, but rigd did not confirm it. "rigctl console sign-out" ends all your sessions.'));
}

function frame() {
  const {me, lost, draw, at, route} = page;
  return h(`div.frame.${lost && 'lost'}`, {key: 'frame'},
    h('aside',
      h('a.brand', {href: href('fleet')}, logo(), h('b', 'Rig'), h('span', me.host)),
      navigation(),
      h(`span.pulse.${lost ? 'bad' : 'good'}`, lost ? 'Not live' : 'Live'),
      h('div.me', h('span', h('b', me.name), h('small', me.role)), h('button.quiet', {onclick: attempt(leave)}, 'Sign out'))),
    h('div.stage',
      lost && h('p.banner', {key: 'lost', role: 'alert'}, h('b', `${lost}. `), at ? `This is how things stood at ${clock(at)}. ` : '', 'Trying again.'),
      h('main', {key: `${route.name}/${route.item}`, 'aria-busy': String(!draw)}, draw?.())));
}

function door() {
  return h('main.door', {key: 'door'}, logo(),
    h('h1', page.lost || 'Sign in to Rig'),
    (page.lost || page.ended) && h('p.why', {role: 'alert'}, page.lost ? 'Trying again.' : page.ended),
    !page.lost && [h('p', 'Run this where you use Rig, and open the link that it prints.'), h('pre', 'rigctl console')]);
}

function paint() {
  const {me, lost, route} = page;
  document.title = me ? `${lost && 'Not live · '}${route.item || sentence(route.name)} · Rig` : 'Rig';
  morph(document.getElementById('app'), h('div', me ? frame() : door()));
}

async function navigate() {
  const link = location.hash.match(/^#sign-in=(.*)/)?.[1];
  if (link === undefined) return arrive();
  history.replaceState(null, '', href('fleet'));
  const failure = await signIn(link).then(() => '', error => error instanceof Refusal ? `${sentence(error.message)}.` : 'rigd cannot be reached; open the link again.');
  await arrive(failure);
  if (failure && page.me) toast(`You are still signed in as ${page.me.name}. ${failure}`);
}

start(load, paint);
addEventListener('hashchange', navigate);
navigate();
