// Keeps the view in the page's address, so that a link opens what its sender saw and Back returns to the view before.

/** @type {(place: Place) => string} */
const spotOf = place => [place.from, place.to, ...place.lanes.toSorted((a, b) => a - b)].join('_');

// Steps at one instant have the same spot, so their words count too. The hash is FNV-1a.
/** @type {(place: Place) => string} */
function keyOf(place) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(spotOf(place) + (place.note ?? ''))) hash = Math.imul(hash ^ byte, 0x01000193);
  return `${place.from}_${(hash >>> 0).toString(36)}`;
}

function addressOfView() {
  const fields = new URLSearchParams();
  if (view.to - view.from < run.end) fields.set('view', `${Math.round(view.from)}_${Math.round(view.to)}`);
  if (view.place) fields.set('at', keyOf(view.place));
  if (scroller.scrollTop >= 1) fields.set('top', String(Math.round(scroller.scrollTop)));
  if (keyFilter.selectedIndex > 0) fields.set('key', String(keyFilter.selectedIndex));
  return fields.size > 0 ? '#' + fields : '';
}

// Otherwise the browser would scroll back from the timeline, to where the page was left.
function keepTimelineInSight() {
  history.scrollRestoration = location.hash ? 'manual' : 'auto';
}

let pending = 0;

// Zooming and moving change the current entry of the browser's history. Browsers limit how often, hence the wait.
function rememberSoon() {
  clearTimeout(pending);
  pending = setTimeout(remember, 200);
}

function remember() {
  clearTimeout(pending);
  if (addressOfView() !== location.hash) history.replaceState(null, '', addressOfView() || '#');
  keepTimelineInSight();
}

// A jump makes a new entry.
function advance() {
  if (addressOfView() !== location.hash) history.pushState(null, '', addressOfView() || '#');
  keepTimelineInSight();
}

// An address only picks among the page's own places, so a link cannot put words on the page.
function followAddress() {
  const fields = new URLSearchParams(location.hash.slice(1)), [from, to] = (fields.get('view') ?? '').split('_').map(Number);
  const at = fields.get('at') ?? '', start = Number.parseFloat(at), key = Number(fields.get('key'));
  select(at && allPlaces().find(place => place.from === start && keyOf(place) === at) || null);
  keyFilter.selectedIndex = keyFilter.options[key] ? key : 0;
  showKey(keyFilter.selectedIndex);
  scroller.scrollTop = Number(fields.get('top'));
  if (from < to && Number.isFinite(to - from)) show(from, to); else show(0, run.end);
  clearTimeout(pending);
  keepTimelineInSight();
  if (addressOfView()) timeline.scrollIntoView();
}
