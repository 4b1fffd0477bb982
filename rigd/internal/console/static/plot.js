// A figure over time. Where nothing was sampled there is no line.

import {h} from './dom.js';
import {clock, unknown} from './format.js';
import {redraw} from './live.js';

// The time under the pointer, which all plots share.
let pointed = null;

const timeOf = sample => Date.parse(sample.at);

/** Splits samples into the stretches that can be joined by a line. */
function stretches(series, field) {
  return series.flatMap(({samples}) => samples.filter(s => s[field] != null || s.after_gap).reduce((all, s) => {
    if (s.after_gap || !all.length) all.push([]);
    if (s[field] != null) all.at(-1).push([timeOf(s), s[field]]);
    return all;
  }, []));
}

/** Returns a plot of one field of the series between two times. Its top is the least of floor, 2 × floor, 4 × floor… that holds it. */
export function plot({title, series, field, format, floor, current, from, until}) {
  const lines = stretches(series, field).map(line => line.filter((_, i) => (line[i + 1] ?? line[i])[0] >= from)).filter(line => line.length);
  const points = lines.flat(), peak = points.length ? Math.max(...points.map(([, value]) => value)) : null;
  const top = floor * 2 ** Math.max(0, Math.ceil(Math.log2(peak / floor / 1.04)));
  const x = time => +(100 * (time - from) / (until - from)).toFixed(2), y = value => +(100 - 88 * value / top).toFixed(2);
  const trace = line => `M${line.map(([time, value]) => `${x(time)} ${y(value)}`).join('L')}h0`;
  const wedges = series.flatMap(s => s.wedges).filter(w => timeOf(w) >= from);
  const near = pointed && points.toSorted((a, b) => Math.abs(a[0] - pointed) - Math.abs(b[0] - pointed))[0];
  const point = event => {
    const box = event.currentTarget.getBoundingClientRect();
    pointed = event.type === 'pointerleave' ? null : from + (until - from) * (event.clientX - box.left) / box.width;
    redraw();
  };
  const upright = (kind, time) => h(`line.${kind}`, {x1: `${x(time)}%`, x2: `${x(time)}%`, y1: 0, y2: '100%'});
  return h(`figure.plot.${field}`,
    h('figcaption', h('span', title), h('b', format(near ? near[1] : current)), h('small', near ? `at ${clock(near[0])}` : `peak ${peak === null ? unknown : format(peak)}`)),
    h('svg', {role: 'img', 'aria-label': `${title}: peak ${format(peak)}, ${wedges.length} wedges`, onpointermove: point, onpointerdown: point, onpointerleave: point},
      [top, top / 2, 0].map(value => h('line.rule', {x1: 0, x2: '100%', y1: `${y(value)}%`, y2: `${y(value)}%`})),
      h('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none'},
        h('path.area', {d: lines.map(line => `${trace(line)}V100H${x(line[0][0])}z`).join('')}),
        h('path.trace', {d: lines.map(trace).join('')})),
      h('g', points.length ? [top, top / 2].map(value => h('text', {x: 0, y: `${y(value)}%`, dy: -4}, format(value))) :
        h('text', {x: '50%', y: '40%', 'text-anchor': 'middle'}, 'Nothing was sampled in this time')),
      h('g', wedges.map(w => [upright('wedge', timeOf(w)), h('circle.wedge', {cx: `${x(timeOf(w))}%`, cy: 0, r: 4})])),
      h('g', near && [upright('pointer', near[0]), h('circle', {cx: `${x(near[0])}%`, cy: `${y(near[1])}%`, r: 3.5})])),
    h('div.axis', h('span', clock(from)), h('span', clock((from + until) / 2)), h('span', 'now')));
}
