"""Publishing a workspace's text, as the test kit publishes a file."""

from tickets.publishing import service
from tickets.publishing.obstacles import as_error


def publish(workspace, name, author="test"):
    [found] = service.publish([service.Submission(workspace, name)], service.KIT, author=author)
    if found.obstacles:
        raise as_error(found.obstacles[0])
    return found.version
