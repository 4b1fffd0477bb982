// Figures as people read them. One that is not known is a dash, and never zero.

import {now} from './api.js';

export const unknown = '–';

const ifKnown = format => value => value == null ? unknown : format(value);

export const number = ifKnown(n => n.toLocaleString('en'));

export const percent = ifKnown(p => `${p > 0 && p < 10 ? +p.toFixed(1) : Math.round(p)}%`);

export const usd = ifKnown(amount => `$${amount > 0 && amount < 0.01 ? +amount.toPrecision(2) : amount.toFixed(2)}`);

export const bytes = ifKnown(n => {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4), scaled = n / 1024 ** power;
  return `${scaled < 10 ? +scaled.toFixed(1) : Math.round(scaled)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

export function duration(ms) {
  const [size, unit] = [[86_400_000, 'd'], [3_600_000, 'h'], [60_000, 'm']].find(([size]) => ms >= 2 * size) ?? [1000, 's'];
  return `${Math.max(0, Math.round(ms / size))}${unit}`;
}

export const ago = ifKnown(time => `${duration(now() - Date.parse(time))} ago`);

export const within = ifKnown(time => `in ${duration(Date.parse(time) - now())}`);

export const clock = time => new Date(time).toLocaleTimeString('en-GB');

export const counted = (n, one, several = `${one}s`) => `${number(n)} ${n === 1 ? one : several}`;

export const words = name => name.replaceAll('_', ' ');

export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
