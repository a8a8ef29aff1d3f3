// Text from the cluster passes through here, so that it cannot move the cursor or recolour the terminal.

export const printable = (text: string) =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const print = (line = '') => void process.stdout.write(`${printable(line)}\n`);

/** Progress and errors go to standard error, so that standard output can be piped. */
export const report = (line: string) => void process.stderr.write(`${printable(line)}\n`);

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map(printable));
  const width = (column: number) => Math.max(...cells.map((row) => row[column]?.length ?? 0));
  const widths = cells[0]?.map((_cell, column) => width(column) + 3) ?? [];
  for (const row of cells)
    print(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('')
        .trimEnd(),
    );
}

/** JSON escapes most control characters itself. The rest become escapes that mean the same. */
export function printJson(value: unknown, replacer?: (key: string, value: unknown) => unknown): void {
  process.stdout.write(`${JSON.stringify(value, replacer, 2).split('\n').map(printable).join('\n')}\n`);
}

/** Such as `45s`, `5m` or `1h20m`. */
export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const parts = [
    `${Math.floor(whole / 3600)}h`,
    `${Math.floor(whole / 60) % 60}m`,
    `${whole < 3600 ? whole % 60 : 0}s`,
  ];
  return parts.filter((part) => !part.startsWith('0')).join('') || '0s';
}

/** The first few of a list, and how many more there are. */
export const someOf = (names: string[], most = 3) =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
