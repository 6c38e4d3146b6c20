"""The vocabulary: frozen messages and events, under Spark's own names."""

# ruff: noqa: F403
from sparksim.messages.base import *
from sparksim.messages.building import builder as builder
from sparksim.messages.cluster import *
from sparksim.messages.dag import *
from sparksim.messages.decisions import *
from sparksim.messages.lineage import *
from sparksim.messages.listener import *
from sparksim.messages.reasons import *
from sparksim.messages.storage import *
from sparksim.messages.tasks import *
