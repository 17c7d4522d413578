// Line charts on a logarithmic scale, where a small 2X shows beside a large 1X.

const MARGIN = { left: 46, right: 8, top: 18, bottom: 22 };
const MOST_DECADES = 5;

function add(svg, tag, attributes, text = "") {
  const node = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  svg.append(node);
}

// `series` are arrays of one length, with null where there is no value. `marks` are
// {at, text}, with `at` from 0 to 1. `ends` are the labels under the two ends.
export function drawChart(svg, series, ends, marks = []) {
  svg.replaceChildren();
  const { width, height } = svg.getBoundingClientRect();
  const values = series.flat().filter((value) => value > 0);
  if (!values.length) {
    add(svg, "text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "Nothing to show yet");
    return;
  }
  const high = Math.floor(Math.log10(Math.max(...values))) + 1;
  const low = Math.max(Math.floor(Math.log10(Math.min(...values))), high - MOST_DECADES);
  const bottom = height - MARGIN.bottom;
  const x = (share) => MARGIN.left + share * (width - MARGIN.left - MARGIN.right);
  const y = (power) => bottom - ((Math.max(power, low) - low) / (high - low)) * (bottom - MARGIN.top);

  for (let power = low; power <= high; power++) {
    add(svg, "line", { x1: x(0), x2: x(1), y1: y(power), y2: y(power) });
    const label = Math.abs(power) > 3 ? `1e${power}` : Number(`1e${power}`);
    add(svg, "text", { x: x(0) - 6, y: y(power) + 4, "text-anchor": "end" }, label);
  }
  for (const { at, text } of marks) {
    add(svg, "line", { x1: x(at), x2: x(at), y1: MARGIN.top, y2: bottom });
    add(svg, "text", { x: x(at), y: MARGIN.top - 5, "text-anchor": "middle" }, text);
  }
  add(svg, "text", { x: x(0), y: height - 5 }, ends[0]);
  add(svg, "text", { x: x(1), y: height - 5, "text-anchor": "end" }, ends[1]);
  series.forEach((points, index) => {
    const steps = points.map((value, i) => {
      if (value === null) return "";
      const place = `${x(i / Math.max(1, points.length - 1)).toFixed(1)},${y(Math.log10(value)).toFixed(1)}`;
      return i && points[i - 1] !== null ? `L${place}` : `M${place}h0`;
    });
    add(svg, "path", { d: steps.join(""), class: `line${index}` });
  });
}
