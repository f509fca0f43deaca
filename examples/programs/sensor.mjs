// A simulated sensor. Its file counts the readings since it was switched on, and the first one fails.
import { readFileSync, writeFileSync } from 'node:fs';

const [, , counter] = process.argv;
const readings = Number(readFileSync(counter, 'utf8'));
writeFileSync(counter, String(readings + 1));

if (readings === 0) {
  console.error('the sensor is still warming up');
  process.exit(1);
}
console.log(JSON.stringify({ celsius: Math.round(180 + Math.random() * 60) / 10 }));
