// Paints the timeline for paper: at its width, in the light theme, and with its lanes over as many sheets as they need.

const sheets = byId('sheets', HTMLElement);

function paintSheets() {
  const width = 700, height = 860, sharpness = 2, mostSheets = 10;
  const each = Math.floor((height - lanesTop - footer) / laneHeight), count = Math.min(run.lanes.length, each * mostSheets);
  const first = Math.min(positionAt(lanesTop), run.lanes.length - count), onScreen = {...view}, own = pen;
  sheets.replaceChildren();
  takeTheme(sheets);
  layOut(width);
  for (let at = first; at < first + count; at += each) {
    const sheet = sheets.appendChild(document.createElement('canvas'));
    view.order = onScreen.order.slice(0, Math.min(at + each, first + count));
    view.sheetTop = at * laneHeight;
    view.height = lanesTop + (view.order.length - at) * laneHeight + footer;
    pen = sized(sheet, width, view.height, sharpness);
    sheet.removeAttribute('style');
    paint();
  }
  if (count < run.lanes.length) sheets.append(`These are ${count} of ${run.lanes.length.toLocaleString('en')} lanes, from those in sight on.`);
  pen = own;
  Object.assign(view, onScreen);
  takeTheme();
}

addEventListener('beforeprint', paintSheets);
