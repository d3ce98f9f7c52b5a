// Paints the timeline for paper: at its width, in the light theme, and with its lanes over as many sheets as they need.

const sheets = byId('sheets', HTMLElement);

function paintSheets() {
  const width = 700, height = 860, sharpness = 2, mostSheets = 10;
  const each = Math.floor((height - lanesTop - footer) / laneHeight), count = Math.min(run.lanes.length, each * mostSheets);
  const inSight = view.order.slice(positionAt(lanesTop)), wanted = [...run.findings, ...run.faults].flatMap(w => w.lanes);
  const chosen = new Set([...new Set([...view.place?.lanes ?? [], ...wanted, ...inSight, ...view.order])].slice(0, count));
  const order = view.order.filter(lane => chosen.has(lane)), onScreen = {...view}, own = pen;
  sheets.replaceChildren();
  takeTheme(sheets);
  layOut(width);
  for (let at = 0; at < count; at += each) {
    const sheet = sheets.appendChild(document.createElement('canvas'));
    view.order = order.slice(0, at + each);
    view.sheetTop = at * laneHeight;
    view.height = lanesTop + (view.order.length - at) * laneHeight + footer;
    pen = sized(sheet, width, view.height, sharpness);
    sheet.removeAttribute('style');
    paint();
  }
  if (count < run.lanes.length) sheets.append(`These are ${count} of ${run.lanes.length.toLocaleString('en')} lanes: those of failures and faults, and those in sight.`);
  pen = own;
  Object.assign(view, onScreen);
  takeTheme();
}

addEventListener('beforeprint', paintSheets);
