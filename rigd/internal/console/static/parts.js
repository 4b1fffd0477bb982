// The pieces that views are made of.

import {ask, attempt, valuesOf} from './actions.js';
import {getBytes, path} from './api.js';
import {h} from './dom.js';
import {ago, bytes, number, sentence, unknown, words} from './format.js';
import {href, page, varied} from './live.js';

const maxShown = 1200; // characters of one text in a list

const tones = {
  good: ['running', 'proven', 'up', 'done', 'succeeded', 'approved', 'redeemed', 'handled', 'applied'],
  busy: ['starting', 'stopping', 'claimed', 'delivered', 'open', 'queued', 'intended'],
  warn: ['cooling', 'held', 'unproven', 'pending', 'review', 'proposed', 'drained', 'leaving', 'rate_limited', 'over_budget', 'unavailable', 'waiting', 'unknown'],
  bad: ['quarantined', 'wedged', 'failing', 'stale', 'failed', 'dead', 'denied', 'lost', 'stalled', 'timed_out', 'gave_up', 'needs_login', 'failed_to_start', 'lease_lost'],
};

/** Returns how a state is coloured. One that is not known here is grey, and never green. */
export const toneOf = state => Object.keys(tones).find(tone => tones[tone].includes(state)) ?? 'calm';

/** Orders things by their states, the worst first. */
export const worstFirst = stateOf => {
  const rank = item => ['bad', 'warn', 'busy', 'good', 'calm'].indexOf(toneOf(stateOf(item)));
  return (a, b) => rank(a) - rank(b);
};

export const badge = (state, tone = toneOf(state)) => h(`span.badge.${tone}`, words(state));

export const tag = text => h('span.tag', text);

export const when = time => time ? h('time', {datetime: time, title: new Date(time).toLocaleString()}, ago(time)) : unknown;

export const entityLink = (name, label = name, query = {}) => h('a.name', {href: href('entity', name, query)}, label);

export const heading = (title, about, ...controls) =>
  h('header.heading', {key: 'heading'}, h('div', h('h1', title), about && h('div.about', about)), h('div.controls', controls));

export const empty = text => h('p.empty', text);

export const note = text => h('p.note', text);

/** Counts a list that may go on past its page. */
export const tally = (answer, list) => answer.failure ? unknown : number(answer[list].length) + (answer.next_cursor ? '+' : '');

/** Draws an answer of the API with what it lacks, or says why there is none. */
export function answered(answer, draw) {
  if (answer.failure) return note(`Unknown: ${answer.failure}.`);
  return [
    answer.silent?.map(silence => note(`Unknown: ${silence}.`)),
    answer.stale && note('There is no quorum, so recent changes may be missing.'),
    draw(answer),
  ];
}

export const card = (title, body, ...controls) =>
  h('section.card', {key: title, 'aria-label': title}, h('header', h('h2', title), h('div.controls', controls)), body);

/** Returns a table. A column is [heading, cell, class], and on a phone each row folds into a few lines. */
export function table(rows, none, key, columns) {
  if (!rows.length) return empty(none);
  columns = columns.filter(Boolean);
  return h('table',
    h('thead', h('tr', columns.map(([title, , kind = '']) => h(`th.${kind}`, {scope: 'col'}, title)))),
    h('tbody', rows.map(row => h('tr', {key: key(row)}, columns.map(([title, cell, kind = '']) => h(`td.${kind}`, {'data-label': title}, cell(row)))))));
}

export const list = (items, none, draw) => items.length ? h('ul.list', items.map(item => h('li', {key: item.id}, draw(item)))) : empty(none);

/** Returns the line of small print over or under an item. */
export const byline = (...parts) => h('div.byline', parts.flat().filter(Boolean).map(part => part instanceof Node ? part : h('span', part)));

export const buttons = (...all) => all.flat().some(Boolean) && h('div.buttons', all);

/** Returns another's text. A long one is cut, and says so. */
export function prose(text, kind = 'prose') {
  const whole = () => ask({title: 'The whole text', body: h(`p.${kind}`, text)});
  return text && h(`p.${kind}`, text.slice(0, maxShown),
    text.length > maxShown && ['… ', h('button.link', {type: 'button', onclick: whole}, `Show all ${number(text.length)} characters`)]);
}

/** Returns buttons that save files. The content is never shown, and never has a type that a browser would run. */
export const attachments = (files = []) => buttons(files.map(({hash, name, bytes: size}) => h('button.file', {
  type: 'button',
  onclick: attempt(async () => {
    const url = URL.createObjectURL(new Blob([await getBytes(path`attachments/${hash}`)], {type: 'application/octet-stream'}));
    h('a', {href: url, download: name || hash}).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000); // some browsers ask first
  }),
}, `↓ ${name || hash.slice(0, 12)}`, size > 0 && h('small', bytes(size)))));

/** Returns links that set one parameter of the view. The choices are [value, label], and the first is the default. */
export const tabs = (name, choices) => h('div.tabs', {key: name}, choices.map(([value, label]) =>
  h('a', {href: varied({[name]: value}), 'aria-current': (page.route.query[name] ?? choices[0][0]) === value && 'true'}, label)));

export const select = (name, chosen, choices) =>
  h('select', {name, 'aria-label': sentence(name)}, choices.map(([value, label = value]) => h('option', {key: value, value, selected: value === chosen}, label)));

export const searchBox = label =>
  h('input', {type: 'search', name: 'q', value: page.route.query.q, placeholder: label, 'aria-label': label, enterkeyhint: 'search', autocomplete: 'off'});

/** Returns a form whose values become the parameters of the view. */
export function filters(...controls) {
  const apply = event => {
    event.preventDefault();
    location.hash = varied(valuesOf(event.currentTarget));
  };
  return h('form.filters', {key: 'filters', role: 'search', onsubmit: apply, onchange: apply}, controls);
}

export const pager = answer => (answer.next_cursor || page.route.query.cursor) && h('div.pager',
  page.route.query.cursor && h('a', {href: varied({})}, '← First page'),
  answer.next_cursor && h('a', {href: varied({cursor: answer.next_cursor})}, 'Next page →'));

/** Returns a list of things beside the one that is chosen. On a phone it shows one or the other. */
export function split(name, answer, choices, none, detail) {
  const {item} = page.route;
  return h(`div.split.${item && 'chosen'}`,
    h('section.card.choices', {'aria-label': sentence(name)}, answered(answer, () => !choices.length ? empty(none) : choices.map(([value, ...rest]) =>
      h('a', {key: value, href: href(name, value), 'aria-current': value === item && 'true'}, h('b', value), rest)))),
    h('div.detail', item && h('a.back', {href: href(name)}, '← All'), detail));
}

/** Returns one row of status for each entity. */
export const entitiesOf = status => [...new Map((status.entities ?? []).toReversed().map(i => [i.name, i])).values()].reverse();
