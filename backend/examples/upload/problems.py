"""Why an upload may be rejected, in the words that its page shows."""

OF_LISTING = {
    "not_an_archive": "It is not a zip archive, or it was cut short.",
    "unsafe_path": "A file in it is a link, or has a path that leads out of its folder.",
    "repeated_path": "Two files in it have the same path.",
    "encrypted": "It has a password. Zip it again without one.",
    "unknown_compression": "It is compressed in an unusual way. Zip it again with Deflate.",
}
OF_TESTING = {"damaged": "A file in it is damaged. Zip it again."}
OF_READING = {
    "no_manifest": "It has no package.json, at its top or in its one folder.",
    "bad_manifest": "Its package.json is not a JSON object of at most 64 KiB.",
    "bad_name": 'Its package.json needs a "name" of up to 100 letters, digits and . _ - @ /.',
    "bad_version": 'Its package.json needs a "version" in quotes, such as "1.0.0".',
    "bad_description": 'The "description" in its package.json must be text, of up to 2,000 '
    "characters and with no control characters.",
}
OF_HANDLERS = {
    "too_many_files": "It holds too many files.",
    "unpacks_too_large": "It would be too large once unpacked.",
    "already_registered": "This version of this package is registered already.",
}
PROBLEMS = OF_LISTING | OF_TESTING | OF_READING | OF_HANDLERS
