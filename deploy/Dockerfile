# `./dev release` builds this. By hand, from the top of the checkout:
#   docker build -f deploy/Dockerfile -t <repository>:<version> .
# Another base needs `python` 3.11 or later with venv, and useradd.
ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS build
COPY . /source
RUN python -m venv /opt/allotment \
 && /opt/allotment/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM $BASE
# Celery mistakes a user with no entry in /etc/passwd for root.
RUN groupadd --gid 65532 allotment && useradd --uid 65532 --gid 65532 --home-dir /tmp allotment
COPY --from=build /opt/allotment /opt/allotment
ENV PATH=/opt/allotment/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["allotment"]
