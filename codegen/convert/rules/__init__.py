"""The rules that turn Python into blocks. Importing a module registers its rules."""

from codegen.convert.rules import basics as basics
