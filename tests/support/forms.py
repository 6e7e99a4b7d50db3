"""Reading a served form, to send it back as a browser would."""

import html
import re


def hidden_inputs(page):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in found}
