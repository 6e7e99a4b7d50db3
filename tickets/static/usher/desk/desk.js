// The desk's one script. Every page works without it.

import "../forms/once.js";
import { keepUpToDate } from "./live.js";

keepUpToDate();
