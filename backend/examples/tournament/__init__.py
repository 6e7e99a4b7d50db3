"""Parents and children: a tournament, its leagues, their seasons and their battles."""
