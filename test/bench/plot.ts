// Ready pods and extra pods over one drain, as SVG, with a panel for each contender.
const [WIDTH, PANEL, LEFT, TOP, PLOT] = [760, 190, 44, 34, 120];
const LINES = { ready: ['#1f6fb2', 'Ready pods'], extra: ['#d1620a', 'extra pods'] };

export function plot(drains) {
  const points = drains.flatMap(({ timeline }) => timeline);
  const end = Math.ceil(Math.max(...points.map(({ at }) => at)) / 10) * 10;
  const most = Math.max(...points.map(({ ready }) => ready));
  const x = (seconds) => (LEFT + (seconds / end) * (WIDTH - LEFT - 24)).toFixed(1);
  const y = (pods) => (TOP + PLOT - (pods / most) * PLOT).toFixed(1);
  const label = (left, top, text, more = '') => `<text x="${left}" y="${top}" ${more}>${text}</text>`;

  const panels = drains.map(({ name, seconds, timeline }, index) => {
    const parts = [
      label(LEFT, 20, `${name}: drained in ${seconds.toFixed(1)} s (dashed)`, 'font-weight="bold"'),
      ...[0, most / 2, most].flatMap((pods) => [
        `<path d="M${x(0)} ${y(pods)}H${x(end)}" stroke="#ddd"/>`,
        label(LEFT - 8, Number(y(pods)) + 4, pods, 'text-anchor="end"'),
      ]),
      ...Array.from({ length: end / 10 + 1 }, (_, tick) =>
        label(x(tick * 10), TOP + PLOT + 18, `${tick * 10} s`, 'text-anchor="middle"'),
      ),
      `<path d="M${x(seconds)} ${y(0)}V${y(most)}" stroke="#555" stroke-dasharray="4 3"/>`,
      ...Object.entries(LINES).flatMap(([field, [colour, title]], line) => {
        const changes = timeline.filter((point, at) => point[field] !== timeline[at - 1]?.[field]);
        const steps = changes.map((point) => `H${x(point.at)}V${y(point[field])}`).join('');
        return [
          `<path d="M${x(0)} ${y(timeline[0][field])}${steps}H${x(end)}" fill="none" stroke="${colour}" stroke-width="2"/>`,
          index === 0 ? label(WIDTH - 200 + line * 96, 20, title, `fill="${colour}"`) : '',
        ];
      }),
    ];
    return `<g transform="translate(0 ${index * PANEL})">\n${parts.filter(Boolean).join('\n')}\n</g>`;
  });
  const size = `viewBox="0 0 ${WIDTH} ${drains.length * PANEL}" font-family="sans-serif" font-size="13"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size}>\n<rect width="100%" height="100%" fill="#fff"/>\n${panels.join('\n')}\n</svg>\n`;
}
