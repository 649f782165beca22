// One file, so that all of these share two control planes.
import { usePair } from "./pair.ts";
import "./copies.ts";
import "./teardown.ts";
import "./hubs.ts";

usePair();
