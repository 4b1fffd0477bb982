// The alerts that fire, and the silences.

import {asking, doing, field, reasonField} from '../actions.js';
import {path, post, remove} from '../api.js';
import {h} from '../dom.js';
import {counted, within, words} from '../format.js';
import {may} from '../live.js';
import {answered, badge, buttons, byline, card, entityLink, note, select, when} from '../parts.js';

const maxShown = 20;

const acknowledge = alerts => post('alerts/ack', {ids: alerts.map(alert => alert.id)});

const isNew = alert => !alert.acknowledged_by && !alert.silenced_by;

const silence = ({kind, host, entity, subject, summary}) => asking('Silence', () => ({
  title: 'Silence this alert?',
  body: [
    h('p.prose', summary),
    field('For', select('for', '1h', [['1h', '1 hour'], ['8h', '8 hours'], ['1d', '1 day'], ['7d', '7 days']])),
    reasonField(),
  ],
  run: values => post('silences', {kind, host, entity, subject, ...values}),
}));

const alertRow = alert => h('li.row', {key: alert.id},
  h('div', h('p.prose', alert.summary), byline(
    badge(alert.kind, isNew(alert) ? 'bad' : 'calm'), alert.entity ? entityLink(alert.entity) : alert.host, when(alert.since),
    alert.acknowledged_by && `acknowledged by ${alert.acknowledged_by}`, alert.silenced_by && 'silenced')),
  may('alerts') && buttons(isNew(alert) && doing('Acknowledge', () => acknowledge([alert])), !alert.silenced_by && silence(alert)));

const silenceRow = s => h('li.row', {key: s.id},
  h('div', h('p.prose', `Silenced: ${[s.kind && words(s.kind), s.host, s.entity, s.subject].filter(Boolean).join(', ') || 'everything'}`),
    byline(`by ${s.actor}`, `ends ${within(s.until)}`, s.reason)),
  may('alerts') && buttons(doing('End silence', () => remove(path`silences/${s.id}`))));

/** Returns the card, or nothing if it is known that there is nothing to say. */
export function alertsCard(answer) {
  const {alerts = [], silences = [], receivers = []} = answer, failing = receivers.filter(r => r.failure), fresh = alerts.filter(isNew);
  if (!answer.failure && !alerts.length && !silences.length && !failing.length) return null;
  return card('Alerts', answered(answer, () => [
    failing.map(r => note(`Alerts do not reach ${r.name}: ${r.failure}.`)),
    h('ul.list', alerts.toSorted((a, b) => isNew(b) - isNew(a)).slice(0, maxShown).map(alertRow), silences.map(silenceRow)),
    alerts.length > maxShown && note(`${counted(alerts.length - maxShown, 'more alert')}; "rigctl alerts" lists them all.`),
  ]), may('alerts') && fresh.length > 1 && doing('Acknowledge all', () => acknowledge(fresh)));
}
