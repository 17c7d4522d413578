from edgerotor.cli import entry

entry()
