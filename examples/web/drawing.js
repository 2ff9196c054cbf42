// Draws the results on the page's canvases.

const CHART = { width: 640, height: 400, colours: ["#d1342b", "#2a9448", "#2f5fd8"] };

function contextOf(id, { width, height }) {
  return Object.assign(document.getElementById(id), { width, height }).getContext("2d");
}

export function drawPicture(id, { pixels, width, height }) {
  const context = contextOf(id, { width, height });
  context.putImageData(new ImageData(new Uint8ClampedArray(pixels), width, height), 0, 0);
  return context;
}

// `means` holds red, green and blue for each column.
export function drawMeans(id, means) {
  const context = contextOf(id, CHART);
  const columns = means.length / 3;
  context.lineWidth = 3;
  CHART.colours.forEach((colour, channel) => {
    context.strokeStyle = colour;
    context.beginPath();
    for (let column = 0; column < columns; column++) {
      context.lineTo(((column + 0.5) / columns) * CHART.width, (1 - means[3 * column + channel] / 255) * CHART.height);
    }
    context.stroke();
  });
}

// `patches` holds left, top, width, height and score for each patch.
export function drawPatches(id, picture, patches) {
  const context = drawPicture(id, picture);
  const line = Math.max(picture.width, picture.height) / 200;
  Object.assign(context, { lineWidth: line, strokeStyle: "#1c2430", font: `bold ${5 * line}px system-ui, sans-serif` });
  for (let start = 0; start < patches.length; start += 5) {
    const [left, top, width, height, score] = patches.subarray(start, start + 5);
    const label = score.toFixed(2);
    context.strokeRect(left, top, width, height);
    context.fillStyle = context.strokeStyle;
    context.fillRect(left, top, context.measureText(label).width + 2 * line, 6.5 * line);
    context.fillStyle = "white";
    context.fillText(label, left + line, top + 5 * line);
  }
}
