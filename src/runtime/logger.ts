/** Structured logging, in pino's shape, so a pino logger fits as it is. */
export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

const writer = (level: string) => (fields: object, msg: string) => {
  process.stderr.write(`${JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg })}\n`);
};

/** One line of JSON on standard error for everything but `debug`. */
export const stderrLogger: Logger = { debug() {}, info: writer("info"), warn: writer("warn"), error: writer("error") };
