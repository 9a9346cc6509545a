# Any image with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# pip gets an environment of its own, so that the one that ships holds no installer.
RUN python3 -m venv /opt/installer && python3 -m venv --without-pip /opt/detector
ENV PATH=/opt/installer/bin:$PATH PIP_PYTHON=/opt/detector/bin/python PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements.txt ./
RUN pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY detector detector
RUN pip install --no-cache-dir --no-deps . && pip check
# Optional dependencies from pyproject.toml, such as msk.
ARG EXTRAS=""
RUN if [ -n "$EXTRAS" ]; then pip install --no-cache-dir --constraint requirements.txt ".[$EXTRAS]"; fi

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="kube-event-detector" \
      org.opencontainers.image.description="Finds trouble in Kubernetes and OpenShift events and tells Alertmanager" \
      org.opencontainers.image.licenses="Apache-2.0"
# The official Python images bring installers of their own. Group 0 is what OpenShift gives every UID.
RUN rm -rf /usr/local/bin/pip* /usr/local/bin/wheel /usr/local/lib/python3*/ensurepip \
        /usr/local/lib/python3*/site-packages/pip* /usr/local/lib/python3*/site-packages/setuptools* \
        /usr/local/lib/python3*/site-packages/wheel* /usr/local/lib/python3*/site-packages/distutils-precedence.pth \
    && install -d -o 65532 -g 0 -m 0770 /var/lib/detector
COPY --from=build /opt/detector /opt/detector
ENV PATH=/opt/detector/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1
USER 65532:0
EXPOSE 9747
ENTRYPOINT ["detector"]
CMD ["run", "--listen", "0.0.0.0:9747"]
