// Reads JSON on standard input. `card` prints one segment's image, and `page` the slide show of all.
import { json } from 'node:stream/consumers';

const escape = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

function card({ line, index }) {
  const rows = line.match(/\S.{0,31}(?=\s|$)|\S{32}/g);
  const top = 380 - (rows.length - 1) * 40;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1280 720" font-family="sans-serif" font-size="64">
<rect width="1280" height="720" fill="hsl(${(200 + index * 47) % 360}, 55%, 30%)"/>
${rows.map((row, n) => `<text x="640" y="${top + n * 80}" text-anchor="middle" fill="white">${escape(row)}</text>`).join('\n')}
</svg>`;
}

function page({ lines }) {
  const slides = lines.map((line, index) => `<p><img src="${index + 1}.svg" width="640" alt="${escape(line)}"></p>`);
  return `<!doctype html>\n<meta charset="utf-8">\n<title>${escape(lines[0])}</title>\n${slides.join('\n')}`;
}

console.log({ card, page }[process.argv[2]](await json(process.stdin)));
