// The desk's one script. Every page works without it.

import { keepUpToDate } from "./live.js";
import { ignoreDoubleClicks, keepMark } from "./once.js";

keepMark();
ignoreDoubleClicks();
keepUpToDate();
