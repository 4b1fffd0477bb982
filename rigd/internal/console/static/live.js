// The page that is shown, and the loop that keeps it up to date.
//
// A view is an async function of the route. It asks the API, and returns a function that draws the answers.

import {NoAnswer, Refusal, get, hasSession, search} from './api.js';

const refreshEvery = 2000;
const staleAfter = 30_000;

/** What the frame is drawn from. Only this module changes it. */
export const page = {
  route: null, // {name, item, query}, from #/NAME/ITEM?QUERY
  me: null, // the session, if there is one
  ended: '', // why there is none
  pending: null, // the approvals that wait
  draw: null, // the view's drawing, once it has loaded
  at: null, // when that was
  lost: '', // why it has not been loaded since
};

let loadView, paint, timer, turn = 0;

export const may = verb => page.me.grants.includes(`${verb}:*`);

/** Returns a link to a view. */
export const href = (name, item, query = {}) => `#/${name}${item ? `/${encodeURIComponent(item)}` : ''}${search(query)}`;

/** Returns a link to this view with other parameters, from the start of its list. */
export const varied = query => href(page.route.name, page.route.item, {...page.route.query, cursor: '', ...query});

export const redraw = () => paint();

function wake() {
  if (document.hidden) return;
  if (page.at && Date.now() - page.at > staleAfter) page.lost ||= 'This tab was asleep';
  paint();
  refresh();
}

export function start(load, painter) {
  [loadView, paint] = [load, painter];
  document.addEventListener('visibilitychange', wake);
  addEventListener('storage', refresh); // another tab has signed in or out
}

/** Shows the view that the address names. */
export function arrive(ended = '') {
  const [, name, item, query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  const route = {name: name || 'fleet', item: new URLSearchParams(`i=${item ?? ''}`).get('i'), query: Object.fromEntries(new URLSearchParams(query))};
  if (route.name !== page.route?.name || route.item !== page.route.item) {
    Object.assign(page, {draw: null, at: null});
    scrollTo(0, 0);
  }
  Object.assign(page, {route, ended});
  if (page.me) paint();
  return refresh();
}

async function load() {
  if (!hasSession()) return {me: null, lost: ''};
  try {
    const me = await get('console/session');
    if (me.failure) return {lost: me.failure};
    page.me = me;
    const [draw, pending] = await Promise.all([loadView(page.route), may('approve') ? get('approvals', {state: 'pending'}) : null]);
    return {draw, pending, at: Date.now(), lost: ''};
  } catch (error) {
    if (error instanceof Refusal) return {me: null, draw: null, lost: '', ended: page.ended || 'Your session has ended.'};
    if (error instanceof NoAnswer) return {lost: error.message};
    reportError(error);
    return {lost: 'The console cannot read the answer'};
  }
}

/** Loads the view again. An answer that a later refresh has overtaken is dropped. A hidden tab asks nothing more. */
export async function refresh() {
  clearTimeout(timer);
  const mine = ++turn, news = await load();
  if (mine !== turn) return;
  Object.assign(page, news);
  if (page.me || page.lost) timer = setTimeout(() => document.hidden || refresh(), refreshEvery);
  paint();
}
