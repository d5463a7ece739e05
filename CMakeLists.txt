cmake_minimum_required(VERSION 3.20)
project(gr-specsense VERSION 0.1.0 LANGUAGES CXX C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(NOT PYTHON_EXECUTABLE)
    find_program(PYTHON_EXECUTABLE python3)
endif()

if(SKBUILD)
    # A wheel's root is site-packages, and its shared library is installed beside the bindings.
    set(GR_PYTHON_DIR .)
    set(CMAKE_INSTALL_LIBDIR gnuradio/specsense)
    set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
    # The same script selects the wheel's dependencies, so that they match what is built.
    execute_process(COMMAND ${PYTHON_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/python_needs.py --with-gnuradio
        OUTPUT_VARIABLE WITH_GNURADIO OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
else()
    set(WITH_GNURADIO ON)
endif()

if(WITH_GNURADIO)
    # Prefer the GNU Radio on the PATH, so that conda's is not mixed with the system's.
    find_program(GNURADIO_CONFIG_INFO gnuradio-config-info)
    if(GNURADIO_CONFIG_INFO)
        execute_process(COMMAND ${GNURADIO_CONFIG_INFO} --prefix
            OUTPUT_VARIABLE gnuradio_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
        list(APPEND CMAKE_PREFIX_PATH ${gnuradio_prefix})
    endif()
    # GnuradioConfig.cmake overwrites PYTHON_EXECUTABLE, which would replace a venv's interpreter.
    set(selected_python ${PYTHON_EXECUTABLE})
    find_package(Gnuradio 3.10.5 REQUIRED)
    set(PYTHON_EXECUTABLE ${selected_python})
    include(GrPython)
    find_package(Boost QUIET COMPONENTS unit_test_framework)
else()
    message(WARNING "Building without GNU Radio for ${PYTHON_EXECUTABLE}: the blocks and spectrum_sense.py "
        "will not be available. See docs/installation.md.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(GNUInstallDirs)

option(ENABLE_TESTING "Build the C++ tests" ${Boost_UNIT_TEST_FRAMEWORK_FOUND})
if(ENABLE_TESTING)
    enable_testing()
endif()

option(ENABLE_SANITIZERS "Build with the address and undefined-behavior sanitizers" OFF)
if(ENABLE_SANITIZERS)
    add_compile_definitions(EMULATE_WIDE_VECTORS _GLIBCXX_ASSERTIONS)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(lib)
add_subdirectory(python/specsense)

if(WITH_GNURADIO)
    install(DIRECTORY grc/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
    install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/specsense
        FILES_MATCHING PATTERN "*.grc" PATTERN frames EXCLUDE PATTERN __pycache__ EXCLUDE)
endif()

if(SKBUILD)
    install(PROGRAMS apps/spectrum_sense.py DESTINATION ${SKBUILD_SCRIPTS_DIR})
    return() # pip installs the Python dependencies
endif()

install(DIRECTORY include/gnuradio DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

cmake_path(ABSOLUTE_PATH GR_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE python_dir)
file(RELATIVE_PATH bin_to_python ${CMAKE_INSTALL_FULL_BINDIR} ${python_dir})
configure_file(cmake/spectrum_sense.py.in spectrum_sense.py @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/spectrum_sense.py DESTINATION ${CMAKE_INSTALL_BINDIR})

# A warning, not an error, because packagers build without the runtime dependencies.
execute_process(COMMAND ${PYTHON_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/python_needs.py
    OUTPUT_VARIABLE dependency_warning ERROR_VARIABLE dependency_warning)
if(dependency_warning)
    message(WARNING "${dependency_warning}")
endif()
