// The lines that the runner reads.

export function say(keyword: string, value: unknown = ""): void {
  console.log(`${keyword} ${printable(value)}`.trimEnd());
}

export function sayError(error: unknown): void {
  console.error(`ERROR ${printable(error instanceof Error ? error.message : error)}`);
}

function printable(value: unknown): string {
  return String(value).replace(/[^ -~]/g, (unit) => `\\u{${unit.charCodeAt(0).toString(16)}}`);
}
