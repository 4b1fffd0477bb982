// Calls of the API, with the session that this origin's storage holds.

const stored = 'rig.session';
const readWait = 10_000;
// A smaller difference between the clocks is within what the Date header can tell.
const maxSkew = 5_000;

let skew = 0;
// The idempotency keys of writes whose outcome is unknown, so that trying again cannot apply one twice.
const unsure = new Map();

/** rigd's refusal of a call. Any other error means that it gave no answer. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Returns the time by rigd's clock. */
export const now = () => Date.now() + skew;

/** A template whose values cannot leave their segments, as in path`tasks/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Returns "?" and the parameters that are set, if any is. */
export function search(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

async function send(url, {secret = localStorage.getItem(stored), headers, ...options}) {
  const response = await fetch(url, {...options, headers: {...headers, Authorization: `Bearer ${secret}`}});
  const offset = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(offset) > maxSkew ? offset : 0;
  if (response.ok) return response;
  if (response.headers.get('Content-Type') !== 'application/problem+json') throw new Error(`a proxy answered ${response.status}`);
  throw new Refusal(response.status, (await response.json()).detail);
}

async function read(route, parameters, decode) {
  try {
    return await decode(await send(`/v1/${route}${search(parameters)}`, {signal: AbortSignal.timeout(readWait)}));
  } catch (error) {
    if (error instanceof Refusal && error.status !== 401) return {failure: error.message};
    throw error;
  }
}

/** Returns the answer of a route, or {failure} if rigd refuses, so that one part of a page can be unknown. */
export const get = (route, parameters = {}) => read(route, parameters, response => response.json());

/** Is get for a route that gives an object a line. */
export const getLines = (route, parameters) =>
  read(route, parameters, async response => ({lines: (await response.text()).split('\n').filter(Boolean).map(line => JSON.parse(line))}));

export const getBytes = async route => (await send(`/v1/${route}`, {})).arrayBuffer();

export async function post(route, fields = {}) {
  const body = JSON.stringify(fields), write = route + body, key = unsure.get(write) ?? crypto.randomUUID();
  unsure.set(write, key);
  try {
    const answer = await (await send(`/v1/${route}`, {method: 'POST', body, headers: {'Idempotency-Key': key}})).json();
    unsure.delete(write);
    return answer;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) unsure.delete(write);
    throw error;
  }
}

export const remove = async route => (await send(`/v1/${route}`, {method: 'DELETE'})).json();

export const hasSession = () => localStorage.getItem(stored) !== null;

export async function signIn(link) {
  const {session} = await (await send('sign-in', {method: 'POST', secret: encodeURIComponent(link)})).json();
  localStorage.setItem(stored, session);
}

export async function signOut() {
  await remove('console/session');
  localStorage.removeItem(stored);
}
