// Loaded into the command line before it starts, so that it prints what a reader at a terminal sees.
const { stderr, stdin } = process;
stderr.isTTY = true;
if (process.env.READER_ANSWERS) stdin.isTTY = true;

// A terminal erases lines of progress, and how many there are depends on the machine's speed.
const write = stderr.write.bind(stderr);
stderr.write = (text, ...rest) => String(text).startsWith("\r\x1b[K") || write(text, ...rest);
